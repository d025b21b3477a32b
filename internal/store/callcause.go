package store

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// scriptCause finds the kind of a script's failure and its line. The rest may quote whatever the script has read.
var scriptCause = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^The script failed(: \w*Error\b|: its? .* \(limits\.\w+\))?|\bat line \d+`)
})

// causeOf returns the start of why a call failed. Errors often quote a call's values,
// so those are left out unless the user has asked for arguments in the log.
func causeOf(r tool.Record, arguments bool) string {
	cause := r.Cause
	if !arguments && r.ID != "" {
		cause = cmp.Or(strings.Join(scriptCause().FindAllString(cause, 2), " "), cause)
	}
	if !arguments {
		const shortest = 4 // a shorter value is more likely a part of another word
		var quoted []string
		for _, value := range valuesIn(r.Arguments) {
			escaped := strconv.Quote(value)
			quoted = append(quoted, escaped[1:len(escaped)-1], path.Base(value))
			quoted = append(quoted, strings.Split(value, "\n")...)
		}
		slices.SortFunc(quoted, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
		var pairs []string
		for _, text := range quoted {
			if shortest <= len(text) && len(text) <= len(cause) {
				pairs = append(pairs, text, "[argument]")
			}
		}
		cause = strings.NewReplacer(pairs...).Replace(cause)
	}
	return safetext.Line(safetext.Cut(cause, 200))
}

// valuesIn returns the strings and numbers of a JSON value, at any depth. Anything else is one value.
func valuesIn(data json.RawMessage) (values []string) {
	if rawjson.Check(data) != nil {
		return []string{string(data)}
	}
	for left := []json.RawMessage{data}; len(left) > 0; left = left[1:] {
		switch value := left[0]; rawjson.Kind(value) {
		case '"':
			values = append(values, rawjson.Text(value))
		case '0':
			values = append(values, string(value))
		default:
			left = slices.AppendSeq(left, rawjson.Items(value))
			for _, member := range rawjson.Members(value) {
				left = append(left, member)
			}
		}
	}
	return values
}
