package policy

import (
	"slices"
	"strings"
	"unicode"
)

// A kind is what the name of an argument says of its value.
type kind int

const (
	unknownKind kind = iota
	pathKind
	urlKind
	proseKind
)

// kindWords are tried in this order, so that content_path is a path.
var kindWords = []struct {
	kind  kind
	words []string
}{
	{urlKind, strings.Fields("url href")},
	{pathKind, strings.Fields("path filepath file filename dir directory folder source src destination dest")},
	{proseKind, strings.Fields("content text body message comment description title observation exclude")},
}

func kindOf(key string) kind {
	words := wordsOf(key[strings.LastIndex(key, ".")+1:])
	for _, known := range kindWords {
		if slices.ContainsFunc(words, func(word string) bool { return slices.Contains(known.words, word) }) {
			return known.kind
		}
	}
	return unknownKind
}

// wordsOf takes apart snake_case and camelCase, in small letters and the singular.
func wordsOf(key string) []string {
	var spaced strings.Builder
	before := ' '
	for _, r := range key {
		if unicode.IsUpper(r) && unicode.IsLower(before) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		before = r
	}
	words := strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
	for i, word := range words {
		words[i] = strings.TrimSuffix(word, "s")
	}
	return words
}

// forKinOf returns a restriction again for each key that a tool has in place of the rule's, such as
// "paths" or "source" for "path".
func (r *rule) forKinOf(t *Tool) (rules []*rule) {
	missing := r.missingKey(t)
	wanted := kindOf(missing)
	if r.effect == Allow || wanted != pathKind && wanted != urlKind {
		return nil
	}
	at := slices.IndexFunc(r.conditions, func(c *condition) bool { return c.key == missing })
	for _, key := range t.schemaKeys() {
		hasMembers := func(other string) bool { return strings.HasPrefix(other, key+".") }
		if kindOf(key) != wanted || slices.ContainsFunc(t.schemaKeys(), hasMembers) {
			continue
		}
		kin, c := *r, *r.conditions[at]
		c.key, c.folded = key, fold(key)
		kin.conditions = slices.Clone(r.conditions)
		kin.conditions[at] = &c
		rules = append(rules, &kin)
	}
	return rules
}

// A loosePattern is a restriction's text that may have been meant for a path or a site, such as path:private.
type loosePattern struct {
	pattern
	meant pattern
}

// loosen adds to a text what it would mean as a path from the project, or as a host, if its key is for one.
func loosen(literal pattern, key, text string) pattern {
	var meant pattern
	var err error
	switch kindOf(key) {
	case pathKind:
		meant, err = parsePath("./"+text, false)
	case urlKind:
		host, below, _ := strings.Cut(strings.TrimPrefix(text, "domain:"), "/")
		if !strings.Contains(host, ":") {
			host += ":*"
		}
		meant, err = parseURL(strings.TrimSuffix("*://"+host+"/"+below, "/"))
	default:
		return literal
	}
	if err != nil {
		return literal
	}
	return loosePattern{literal, meant}
}

func (p loosePattern) maybe(v *value) bool {
	certain := *v
	certain.named = false // doubt is no reason, since the text itself may have been meant
	return p.pattern.maybe(v) || p.meant.maybe(&certain)
}
