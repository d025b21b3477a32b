package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// anyKey stands for every string of a call, at any depth.
const anyKey = "*"

// A condition is a pattern for one argument.
type condition struct {
	key, folded string
	allows      bool // it is an allow rule's
	negated     bool
	pattern     pattern
	start       string // of the pattern, up to its first wildcard
}

// A pattern says how a value fits it.
type pattern interface {
	// surely is true if every reading of the value fits.
	surely(*value) bool
	// maybe is true if any does, or the value cannot be read for certain.
	maybe(*value) bool
}

// splitCondition returns an operator that is ":", ":!", "~" or "".
func splitCondition(written string) (key, operator, pattern string) {
	at := strings.IndexAny(written, ":~")
	if at < 0 {
		return written, "", ""
	}
	key, operator, pattern = strings.TrimSpace(written[:at]), written[at:at+1], strings.TrimSpace(written[at+1:])
	if rest, negated := strings.CutPrefix(pattern, "!"); negated && operator == ":" {
		return key, ":!", strings.TrimSpace(rest)
	}
	return key, operator, pattern
}

func parseCondition(written string, effect Effect) (c *condition, err error) {
	key, operator, text := splitCondition(written)
	switch {
	case key == "" || text == "" || strings.ContainsAny(key, `=!"'/`):
		return nil, fmt.Errorf(`%q is no condition; write KEY:PATTERN or KEY~REGEX, and \, for a comma in a pattern`, written)
	case key == anyKey && effect == Allow:
		return nil, errors.New("the key * is only for deny and ask; name the argument")
	case key != anyKey && strings.ContainsAny(key, "*[]"):
		return nil, fmt.Errorf("%q is no key; name one argument, with dots for nesting, or write * for any", key)
	}
	c = &condition{key: key, folded: fold(key), allows: effect == Allow, negated: operator == ":!"}
	if operator == "~" {
		c.pattern, err = parseRegex(text)
		return c, err
	}
	permits := c.allows != c.negated
	c.start = text[:max(0, indexUnescaped(text+"*", wildcards))]
	c.pattern, err = parsePattern(text, permits)
	if _, isText := c.pattern.(textPattern); isText && !permits {
		c.pattern = loosen(c.pattern, key, text)
	}
	return c, err
}

// excludes reports whether no one value can fit both conditions.
func (c *condition) excludes(other *condition) bool {
	diverge := !strings.HasPrefix(c.start, other.start) && !strings.HasPrefix(other.start, c.start)
	return c.key == other.key && c.key != anyKey && !c.negated && !other.negated && diverge
}

var (
	alternatives = regexp.MustCompile(`(^|[^\\])\{[^{}"]*,[^{}"]*\}`)
	comparison   = regexp.MustCompile(`^[<>]=? *-?\d`)
)

// parsePattern is told whether a fit will let calls through.
func parsePattern(text string, permits bool) (pattern, error) {
	startsWith := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
	}
	scheme, _, isURL := strings.Cut(text, "://")
	isPath := startsWith("/", "~/", "./", "**/")
	choices := alternatives.FindString(text)
	switch {
	case (isPath || isURL) && indexUnescaped(text, "|") >= 0, !isPath && !isURL && choices != "":
		return nil, fmt.Errorf("%q looks like a choice; write a rule for each, {a,b} in a path, or KEY~REGEX", text)
	case comparison.MatchString(text):
		return nil, fmt.Errorf(`%q looks like a comparison, which rules do not have; use KEY~REGEX, or write \ first`, text)
	case isURL && !strings.Contains(scheme, "*") && usualPorts[strings.ToLower(scheme)] == "" && near(scheme, "https"):
		return nil, fmt.Errorf("%q nearly spells https; correct it", scheme)
	case strings.Contains(choices, `\,`):
		return parsePattern(strings.Replace(text, choices, strings.ReplaceAll(choices, `\,`, ","), 1), permits)
	case isPath:
		return parsePath(text, permits)
	case startsWith("file:///"):
		return parsePath(text[len("file://"):], permits)
	case isURL && isScheme(strings.ReplaceAll(scheme, "*", "x")):
		return parseURL(text)
	case startsWith("../", "${", "$HOME") || strings.Contains(text, "**"):
		return nil, fmt.Errorf("%q looks like a path; start it with /, ~/, ./ or **/, or a URL with its scheme", text)
	case startsWith(`"`, `'`):
		return nil, fmt.Errorf(`leave out the quotes in %s, or write \ before the first`, text)
	}
	return parseText(text), nil
}

// holds is in doubt only in favour of a refusal.
func (c *condition) holds(args *arguments) bool {
	given := args.under(c)
	if len(given.values) == 0 || c.allows && !given.complete {
		return false
	}
	if c.allows != c.negated {
		all := !slices.ContainsFunc(given.values, func(v *value) bool { return v.opaque || !c.pattern.surely(v) })
		return all != c.negated
	}
	some := slices.ContainsFunc(given.values, func(v *value) bool { return v.opaque || c.pattern.maybe(v) })
	return some != c.negated
}

// A regexPattern is as its author wrote it, with no limit on what its wildcards cover.
type regexPattern struct{ whole *regexp.Regexp }

func parseRegex(text string) (pattern, error) {
	if _, err := regexp.Compile(text); err != nil {
		return nil, err
	}
	whole, err := regexp.Compile(`^(?:` + text + `)$`)
	if err != nil {
		return nil, err
	}
	return regexPattern{whole}, nil
}

func (p regexPattern) surely(v *value) bool { return p.whole.MatchString(v.text()) }

// maybe does not let a line break hide a value from a dot.
func (p regexPattern) maybe(v *value) bool {
	return p.surely(v) || v.oneLine() != "" && p.whole.MatchString(v.oneLine())
}
