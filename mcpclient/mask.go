package mcpclient

import (
	"bytes"
	"cmp"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const hidden = "[hidden]"

// A masker removes a server's secrets from text that is logged or shown.
type masker struct {
	*strings.Replacer
	credentials [][]byte // the secrets that stood under a secret-sounding name
}

// newMasker hides values under a secret-sounding name, and any other value
// that is long enough to be a credential and is not a path.
func newMasker(cfg Config) masker {
	var secrets []string
	var credentials [][]byte
	add := func(name, value string) {
		const shortest, longEnough = 4, 8
		if words := strings.Fields(value); len(value) >= longEnough && len(words) > 0 && safetext.SecretName(name) {
			credentials = append(credentials, []byte(words[len(words)-1])) // without a scheme such as Bearer
		}
		if len(value) >= shortest && safetext.SecretName(name) || len(value) >= longEnough && !isPath(value) {
			secrets = append(secrets, value)
			// Servers print the token without its scheme, and a key line by line.
			for part := range strings.FieldsSeq(value) {
				if len(part) >= longEnough {
					secrets = append(secrets, part)
				}
			}
		}
		if u, err := url.Parse(value); err == nil {
			if password, _ := u.User.Password(); len(password) >= shortest {
				secrets = append(secrets, password)
			}
		}
	}
	for _, values := range []map[string]string{cfg.Env, cfg.Headers} {
		for name, value := range values {
			add(name, value)
		}
	}
	for _, value := range cfg.Secrets {
		add("", value)
	}
	for i, arg := range cfg.Args {
		if flag, value, ok := strings.Cut(arg, "="); ok && safetext.SecretName(flag) {
			add(flag, value)
		} else if i > 0 && strings.HasPrefix(cfg.Args[i-1], "-") && safetext.SecretName(cfg.Args[i-1]) {
			add(cfg.Args[i-1], arg)
		}
	}
	add("secret", cfg.OAuth.ClientSecret)
	if u, err := url.Parse(cfg.URL); err == nil && cfg.URL != "" {
		add("", cfg.URL)
		for name, values := range u.Query() {
			add(name, values[0])
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	pairs := make([]string, 0, 2*len(secrets))
	for _, secret := range secrets {
		shown := hidden
		if secret == cfg.URL {
			shown = origin(cfg.URL)
		}
		pairs = append(pairs, secret, shown)
	}
	return masker{strings.NewReplacer(pairs...), credentials}
}

func (m masker) findsCredential(text []byte) bool {
	return slices.ContainsFunc(m.credentials, func(credential []byte) bool { return bytes.Contains(text, credential) })
}

func isPath(value string) bool {
	first, _, _ := strings.Cut(value, ":")
	_, err := os.Stat(first)
	return strings.HasPrefix(value, "/") && err == nil
}

// origin is the part of a URL that cannot hold a credential.
func origin(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return hidden
	}
	return u.Scheme + "://" + u.Host
}

// error returns err with masked text and its chain intact.
func (m masker) error(err error) error { return maskedError{m.Replace(err.Error()), err} }

type maskedError struct {
	text string
	err  error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.err }
