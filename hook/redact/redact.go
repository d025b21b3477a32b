// Package redact is a hook that removes credentials from tool results.
// `mcpbridge redact` serves it.
package redact

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpbridge/mcpbridge/hook"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const (
	mark       = safetext.Redacted
	secretName = `(?:password|passwd|secret|api[_-]?key|(?:access|private|secret)[_-]?key|` +
		`(?:access|auth|refresh|api|bot|session)[_-]?token|_token)`
)

// In a pattern with a group, the group is the secret; otherwise all of it is.
// The hints are lower-case text that any match holds, to pass over most results at once.
var builtIn = []struct{ hints, pattern string }{
	{"private", `-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----` +
		`(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY(?: BLOCK)?-----|$)`},
	{"sk-", `\bsk-[A-Za-z0-9_-]{20,}`},
	{"k_live_ k_test_", `\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}`},
	{"akia asia", `\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`},
	{"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", `\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})`},
	{"glpat- xox npm_ aiza", `\b(?:glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,}|npm_[A-Za-z0-9]{36}|AIza[\w-]{35})`},
	{"eyj", `\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}`},
	{"bearer", `(?i)\bbearer\s+([\w.~+/-]{16,}=*)`},
	{"authorization", `(?i)authorization\W{1,5}basic\s+([\w+/]{8,}=*)`},
	{"@", `://[^\s:/@]*:([^\s/@]+)@`},
	{"passw secret key token", `(?i)` + secretName +
		`\\?["']?[ \t]*[:=][ \t]*(?:\\?"([^"\\\n]{4,})|'([^'\n]{4,})|([^\s"',;\\{\[]{6,}))`},
}

type rule struct {
	hints   []string
	pattern *regexp.Regexp
}

type redactor struct {
	rules     []rule
	secretKey *regexp.Regexp
}

// New returns the hook, with further patterns in Go's regexp syntax.
func New(patterns ...string) (hook.Hook, error) {
	r := redactor{secretKey: regexp.MustCompile(`(?i)` + secretName + `$`)}
	for _, known := range builtIn {
		r.rules = append(r.rules, rule{strings.Fields(known.hints), regexp.MustCompile(known.pattern)})
	}
	for _, pattern := range patterns {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return hook.Hook{}, fmt.Errorf("pattern %q: %w", pattern, err)
		}
		r.rules = append(r.rules, rule{[]string{""}, compiled})
	}
	after := func(_ hook.Call, result json.RawMessage) (json.RawMessage, error) { return r.result(result) }
	return hook.Hook{After: after}, nil
}

// result rewrites each string in place, so that numbers and key order survive.
func (r redactor) result(result json.RawMessage) (json.RawMessage, error) {
	options := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	var out bytes.Buffer
	decoder := jsontext.NewDecoder(bytes.NewBuffer(result), options...)
	encoder := jsontext.NewEncoder(&out, options...)
	keys := []string{""} // the key at each depth; the items of an array stand under that of the array
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return bytes.TrimSpace(out.Bytes()), nil
		}
		if err != nil {
			return nil, err
		}
		container, position := decoder.StackIndex(decoder.StackDepth())
		last := len(keys) - 1
		switch kind := token.Kind(); {
		case kind == '{' || kind == '[':
			keys = append(keys, keys[last])
		case kind == '}' || kind == ']':
			keys = keys[:last]
		case kind == '"' && container == '{' && position%2 == 1:
			keys[last] = token.String()
			token = jsontext.String(r.text(keys[last]))
		case kind == '"':
			token = jsontext.String(r.value(keys[last], token.String()))
		}
		if err := encoder.WriteToken(token); err != nil {
			return nil, err
		}
	}
}

func (r redactor) value(key, text string) string {
	if text != "" && r.secretKey.MatchString(key) {
		return mark
	}
	if key == "blob" || key == "data" { // text in a file reaches the model too
		if file, err := base64.StdEncoding.DecodeString(text); err == nil && utf8.Valid(file) {
			if clean := r.text(string(file)); clean != string(file) {
				return base64.StdEncoding.EncodeToString([]byte(clean))
			}
		} else if err == nil && len(file) > 256 {
			return text
		}
	}
	return r.text(text)
}

func (r redactor) text(text string) string {
	lower := strings.ToLower(text)
	for _, rule := range r.rules {
		for _, hint := range rule.hints {
			if strings.Contains(lower, hint) {
				text = hide(text, rule.pattern.FindAllStringSubmatchIndex(text, -1))
				break
			}
		}
	}
	return text
}

func hide(text string, matches [][]int) string {
	var out strings.Builder
	at := 0
	for _, match := range matches {
		from, to := match[0], match[1]
		for i := 2; i < len(match); i += 2 {
			if match[i] >= 0 {
				from, to = match[i], match[i+1]
			}
		}
		out.WriteString(text[at:from] + mark)
		at = to
	}
	return out.String() + text[at:]
}
