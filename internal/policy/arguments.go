package policy

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// arguments are those of one call. Each is read once, however many rules ask for it.
type arguments struct {
	members rawjson.Object
	place   *Place
	// anyKey has every condition look at every string.
	anyKey bool

	found []keyed
	// usedDisk is set once a value has been read as a path.
	usedDisk bool
	bases    []string
}

// members keeps each value of a repeated key, as servers differ in which they take.
func members(object json.RawMessage) (all rawjson.Object) {
	for key, raw := range rawjson.Members(object) {
		all = append(all, rawjson.Member{Key: key, Value: raw})
	}
	return all
}

// given is what a call has under one key.
type given struct {
	values []*value
	// complete is true if the key is there in its exact spelling, in each item of each list on the way.
	complete bool
}

type keyed struct {
	key string
	given
}

// A value is a string, a number or a boolean of a call.
type value struct {
	args *arguments
	raw  json.RawMessage
	// named is false if it was found by [anyKey]. Most such values are no path and no URL, so doubt counts for less.
	named bool
	// isURL is set if its key says that it is one.
	isURL bool
	// opaque is set for an object, which no pattern can read.
	opaque bool
	number bool

	decoded, joined, begin *string
	asPath                 *pathReadings
	asURL                  *urlReadings
}

func (v *value) text() string {
	if v.decoded == nil {
		text := string(v.raw)
		if v.number {
			text = plainNumber(text)
		} else if rawjson.Kind(v.raw) == '"' {
			text = rawjson.Text(v.raw)
		}
		v.decoded = &text
	}
	return *v.decoded
}

// isLong is true of a value that is worth judging by its ends before it is decoded.
func (v *value) isLong() bool { return len(v.raw) > 8*longestPath && !v.number && !v.opaque }

// piece decodes a part of a long value, less any escape that it cuts.
func (v *value) piece(from, to int) string {
	const longestEscape = len(`\ud83d\ude00`)
	isCut := func(at int) bool { return at > 1 && slices.Contains(v.raw[max(0, at-longestEscape):at], '\\') }
	for from < to && isCut(from) {
		from++
	}
	for from < to && to < len(v.raw)-1 && isCut(to) {
		to--
	}
	return rawjson.Text(slices.Concat([]byte{'"'}, v.raw[from:to], []byte{'"'}))
}

// cannotBegin reports whether a long value, with or without its leading space and quotes, is known to fail a test
// that looks at so many bytes.
func (v *value) cannotBegin(length int, test func(start string) bool) bool {
	if !v.isLong() {
		return false
	}
	if v.begin == nil {
		v.begin = new(v.piece(1, 512))
	}
	start := *v.begin
	trimmed := strings.TrimLeftFunc(start, func(r rune) bool { return r <= ' ' || unicode.IsSpace(r) })
	bare := strings.TrimLeft(trimmed, `"'`)
	return len(bare) > length+utf8.UTFMax && !test(start) && !test(trimmed) && !test(bare)
}

func (v *value) trimmed() string { return strings.TrimSpace(v.text()) }

// oneLine returns the text with spaces for its line breaks, or "" if it has none.
func (v *value) oneLine() string {
	if v.joined == nil {
		v.joined = new(string)
		if strings.Contains(v.text(), "\n") {
			*v.joined = strings.TrimSpace(strings.ReplaceAll(v.text(), "\n", " "))
		}
	}
	return *v.joined
}

// plainNumber returns one spelling for 10, 10.0 and 1e1, or "" for what is no number.
func plainNumber(text string) string {
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case rawjson.Kind([]byte(text)) != '0':
		return ""
	case err != nil || !strings.ContainsAny(text, ".eE"):
		return text
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

// fold returns one spelling for all cases and Unicode forms.
func fold(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return strings.ToLower(strings.ToUpper(norm.NFC.String(text)))
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// under returns the values that a condition is about.
func (a *arguments) under(c *condition) given {
	key := c.key
	if a.anyKey {
		key = anyKey
	}
	for _, known := range a.found {
		if known.key == key {
			return known.given
		}
	}
	found := given{complete: true}
	if key == anyKey || key == anyButProse {
		a.addMembers(&found, a.members, key == anyKey)
	} else {
		a.addUnder(&found, a.members, c.key)
		for _, v := range found.values {
			v.isURL = strings.Contains(c.folded, "uri") || strings.Contains(c.folded, "url")
		}
	}
	a.found = append(a.found, keyed{key, found})
	return found
}

func (a *arguments) addStrings(found *given, raw json.RawMessage, prose bool) {
	if rawjson.Kind(raw) == '"' {
		found.values = append(found.values, &value{args: a, raw: raw})
	}
	for item := range rawjson.Items(raw) {
		a.addStrings(found, item, prose)
	}
	a.addMembers(found, members(raw), prose)
}

// addMembers leaves out the texts under keys such as "content", unless prose is set.
func (a *arguments) addMembers(found *given, object rawjson.Object, prose bool) {
	for _, m := range object {
		if strings.ContainsAny(m.Key, "/.") { // a map may have paths for its keys
			a.addStrings(found, rawjson.String(m.Key), prose)
		}
		if prose || kindOf(m.Key) != proseKind || !isTexts(m.Value) {
			a.addStrings(found, m.Value, prose)
		}
	}
}

// isTexts reports whether raw is a string, or a list of them.
func isTexts(raw json.RawMessage) bool {
	if rawjson.Kind(raw) != '[' {
		return rawjson.Kind(raw) == '"'
	}
	return !slices.ContainsFunc(rawjson.List(raw), func(item json.RawMessage) bool { return rawjson.Kind(item) != '"' })
}

// addUnder takes each spelling of the key, as a server may.
func (a *arguments) addUnder(found *given, object rawjson.Object, key string) {
	exact := false
	for _, m := range object {
		for end := range len(key) + 1 {
			if end < len(key) && key[end] != '.' || !sameKey(m.Key, key[:end]) || rawjson.Absent(m.Value) {
				continue
			}
			exact = exact || m.Key == key[:end]
			a.add(found, m.Value, strings.TrimPrefix(key[end:], "."))
		}
	}
	found.complete = found.complete && exact
}

func sameKey(a, b string) bool {
	return strings.EqualFold(a, b) || (!isASCII(a) || !isASCII(b)) && fold(a) == fold(b)
}

// add takes raw, or what it has under the key below.
func (a *arguments) add(found *given, raw json.RawMessage, below string) {
	switch kind := rawjson.Kind(raw); {
	case kind == '[':
		for item := range rawjson.Items(raw) {
			a.add(found, item, below)
		}
	case kind == '{' && below != "":
		a.addUnder(found, members(raw), below)
	case kind == 'n':
		found.complete = false
	default:
		opaque := kind == '{' || below != ""
		found.values = append(found.values, &value{args: a, raw: raw, named: true, opaque: opaque, number: kind == '0'})
	}
}

// repeatedKey returns a key that is given twice, in any case, or "". Two that the tool tells apart are not.
func (a *arguments) repeatedKey(t *Tool) string {
	if len(a.members) < 2 {
		return ""
	}
	seen := make(map[string]string, len(a.members))
	for _, m := range a.members {
		earlier, repeated := seen[fold(m.Key)]
		isOwn := func(key string) bool { return slices.Contains(t.schemaKeys(), key) }
		if repeated && (earlier == m.Key || !isOwn(earlier) || !isOwn(m.Key)) {
			return m.Key
		}
		seen[fold(m.Key)] = m.Key
	}
	return ""
}
