package config

import "strings"

// A reference is ${NAME}, ${KIND:NAME} or either with :-DEFAULT. A default and a file's name may hold references.
type reference struct {
	whole      string
	kind, name string
	fallback   string
	hasDefault bool
}

// cutReference splits text around its first reference. One that does not end has no name.
func cutReference(text string) (before string, ref reference, after string, found bool) {
	before, rest, found := strings.Cut(text, "${")
	if !found {
		return text, ref, "", false
	}
	end := closingBrace(rest)
	if end < 0 {
		return before, reference{whole: "${" + rest}, "", true
	}
	body := rest[:end]
	ref.whole = "${" + body + "}"
	for _, kind := range []string{"env", "input", "file"} {
		if name, is := strings.CutPrefix(body, kind+":"); is && !strings.HasPrefix(name, "-") {
			ref.kind, body = kind, name
			break
		}
	}
	ref.name = body
	if at := strings.Index(body, ":-"); at >= 0 && !strings.Contains(body[:at], "${") {
		ref.name, ref.fallback, ref.hasDefault = body[:at], body[at+len(":-"):], true
	}
	if ref.kind == "input" {
		ref.name = strings.ToUpper(strings.Join(strings.FieldsFunc(ref.name, notInName), "_"))
	}
	return before, ref, rest[end+1:], true
}

// closingBrace returns the index of the brace that ends what has been opened before text, or -1.
func closingBrace(text string) int {
	depth := 1
	for i, r := range text {
		switch r {
		case '{':
			depth++
		case '}':
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return -1
}

func notInName(r rune) bool {
	return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
}

// IsVariableName reports whether a config can name a variable so.
func IsVariableName(name string) bool {
	return name != "" && name[0] > '9' && !strings.ContainsFunc(name, notInName)
}

// replaceReferences writes what value gives for each reference. $${ stands for the text ${.
func replaceReferences(text string, value func(reference) string) string {
	var out strings.Builder
	for {
		before, ref, after, found := cutReference(text)
		switch {
		case !found:
			return out.String() + text
		case strings.HasSuffix(before, "$"):
			out.WriteString(before + ref.whole[1:])
		default:
			out.WriteString(before + value(ref))
		}
		text = after
	}
}
