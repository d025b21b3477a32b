package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// An Effect is what a rule does to a call, from the least strict.
type Effect int

// The effects. NoEffect is that of no rule.
const (
	NoEffect Effect = iota
	Allow
	Ask
	Deny
)

func (e Effect) String() string { return [...]string{"", "allow", "ask", "deny"}[e] }

// A rule is TOOL or TOOL(CONDITION, …).
type rule struct {
	text       string
	effect     Effect
	tools      toolPattern
	conditions []*condition
	// excludes is set for an item of a server's excludeTools.
	excludes  bool
	ofProfile bool
}

func parseRule(text string, effect Effect) (*rule, error) {
	name, written, err := splitRule(text)
	r := &rule{text: text, effect: effect}
	if err == nil {
		r.tools, err = parseToolPattern(name)
	}
	if err != nil && written == nil && name == text {
		return nil, tool.UsageError{Err: err}
	}
	for _, part := range written {
		if err != nil {
			break
		}
		var c *condition
		c, err = parseCondition(part, effect)
		if err == nil && slices.ContainsFunc(r.conditions, c.excludes) {
			err = fmt.Errorf("all of its conditions must hold, and no %s fits both; write a rule for each", c.key)
		}
		r.conditions = append(r.conditions, c)
	}
	if err != nil {
		return nil, tool.Usagef("the rule %q: %w", text, err)
	}
	return r, nil
}

// splitRule returns a rule's tool and its conditions, as they are written.
func splitRule(text string) (name string, conditions []string, err error) {
	open := indexUnescaped(text, "()")
	if open < 0 {
		return text, nil, nil
	}
	rest, closed := strings.CutSuffix(text[open+1:], ")")
	if text[open] != '(' || !closed {
		return "", nil, errors.New("write it as TOOL or TOOL(KEY:PATTERN, …), with nothing after the parenthesis")
	}
	for {
		end := conditionEnd(rest)
		if operator := strings.IndexAny(rest, ":~,"); end < 0 || operator >= 0 && rest[operator] == '~' {
			return strings.TrimSpace(text[:open]), append(conditions, strings.TrimSpace(rest)), nil
		}
		if rest[end] != ',' {
			return "", nil, errors.New(`write \ before a parenthesis in a pattern, and one rule to an item`)
		}
		conditions = append(conditions, strings.TrimSpace(rest[:end]))
		rest = rest[end+1:]
	}
}

// conditionEnd returns the index of the first parenthesis, or comma outside braces, or -1.
func conditionEnd(text string) int {
	for from := 0; ; {
		at := indexUnescaped(text[from:], ",(){")
		if at < 0 {
			return -1
		}
		from += at
		if text[from] != '{' {
			return from
		}
		from += max(1, indexUnescaped(text[from:], "}"))
	}
}

// indexUnescaped is [strings.IndexAny] for characters that have no backslash before them.
func indexUnescaped(text, chars string) int {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if strings.IndexByte(chars, text[i]) >= 0 {
			return i
		}
	}
	return -1
}

func parseRules(written tool.Permissions) ([]*rule, error) {
	var rules []*rule
	for effect, texts := range [][]string{Allow: written.Allow, Ask: written.Ask, Deny: written.Deny} {
		for _, text := range texts {
			r, err := parseRule(text, Effect(effect))
			if err != nil {
				return nil, err
			}
			rules = append(rules, r)
		}
	}
	return rules, nil
}

// CheckRules reports the first rule that is malformed.
func CheckRules(written tool.Permissions) error {
	_, err := parseRules(written)
	return err
}

// SplitList returns the rules of a flag's value, which commas outside parentheses separate.
func SplitList(list string) (rules []string) {
	start, depth := 0, 0
	for i := 0; i < len(list); i++ {
		switch list[i] {
		case '\\':
			i++
		case '(':
			depth++
		case ')':
			depth--
		case ',':
			if depth == 0 {
				rules = append(rules, strings.TrimSpace(list[start:i]))
				start = i + 1
			}
		}
	}
	return append(rules, strings.TrimSpace(list[start:]))
}

// Anchor returns rules in which each path that starts with ./ starts at folder.
func Anchor(written tool.Permissions, folder string) tool.Permissions {
	anchor := func(rules []string) []string {
		rules = slices.Clone(rules)
		for i, text := range rules {
			rules[i] = anchorRule(text, folder)
		}
		return rules
	}
	return tool.Permissions{Allow: anchor(written.Allow), Ask: anchor(written.Ask), Deny: anchor(written.Deny)}
}

func anchorRule(text, folder string) string {
	name, conditions, _ := splitRule(text) // a malformed one stays as it is
	changed := false
	for i, written := range conditions {
		key, operator, pattern := splitCondition(written)
		if below, relative := strings.CutPrefix(pattern, "./"); relative && operator != "~" {
			conditions[i] = key + operator + Escape(strings.TrimSuffix(folder, "/")) + "/" + below
			changed = true
		}
	}
	if !changed {
		return text
	}
	return name + "(" + strings.Join(conditions, ", ") + ")"
}

// Escape returns the pattern that stands for a path or a name itself.
func Escape(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if strings.ContainsRune(`\*?[]{},()`, r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}

func unescape(pattern string) string {
	var text strings.Builder
	for i := 0; i < len(pattern); i++ {
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		text.WriteByte(pattern[i])
	}
	return text.String()
}

// holds reports whether all of the rule's conditions do.
func (r *rule) holds(args *arguments) bool {
	for _, c := range r.conditions {
		if !c.holds(args) {
			return false
		}
	}
	return true
}

// named is how a message speaks of the rule.
func (r *rule) named() string {
	if r.excludes {
		return "the excludeTools item " + r.text
	}
	return fmt.Sprintf("the %s rule %s", r.effect, r.text)
}
