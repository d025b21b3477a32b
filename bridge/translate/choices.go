package translate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

var choiceKeywords = []struct{ key, howMany string }{
	{"oneOf", "exactly one"},
	{"anyOf", "at least one"},
}

// writeRootChoices puts a schema's oneOf and anyOf into words, with a line for each branch.
func (f *flattener) writeRootChoices(schema rawjson.Object) {
	for _, choice := range choiceKeywords {
		if list := schema.Get(choice.key); list != nil {
			fmt.Fprintf(&f.words, "\nThe arguments must match %s of these:", choice.howMany)
			f.writeBranches(list, "\n- ", "")
		}
	}
}

// writeBranches offers the properties of each branch, and writes its rules between before and after.
func (f *flattener) writeBranches(list json.RawMessage, before, after string) {
	for item := range rawjson.Items(list) {
		branch := f.gather(item)
		for _, part := range branch.parts {
			f.offered.add(part)
		}
		if slices.ContainsFunc(branch.parts, excludesObjects) { // arguments are always an object
			continue
		}
		f.words.WriteString(before)
		f.writeBranch(branch)
		f.words.WriteString(after)
	}
}

func excludesObjects(schema rawjson.Object) bool { return !hasKind(ownKinds(schema), '{') }

func (f *flattener) writeBranch(branch conjunction) {
	separator := ""
	write := func(rule string) {
		f.words.WriteString(separator + rule)
		separator = "; "
	}
	for _, part := range branch.parts {
		for _, rule := range summary(part) {
			write(rule)
		}
	}
	for _, ref := range lists.Distinct(branch.repeated) {
		write("matches " + ref)
	}
	for _, part := range branch.parts {
		for _, choice := range choiceKeywords {
			if list := part.Get(choice.key); list != nil {
				write(choice.howMany + " of")
				f.writeBranches(list, " (", ")")
			}
		}
	}
	if separator == "" {
		write("any arguments")
	}
}

// summary puts a schema's own rules into words.
func summary(schema rawjson.Object) (rules []string) {
	if about := schema.Text("description"); about != "" {
		rules = append(rules, about)
	}
	if required := rawjson.Texts(schema.Get("required")); len(required) > 0 {
		rules = append(rules, "requires "+strings.Join(required, ", "))
	}
	for name, property := range rawjson.Members(schema.Get("properties")) {
		if rawjson.Kind(property) == 'f' {
			rules = append(rules, "no "+name)
			continue
		}
		rule := rawjson.Parse(property)
		rule.Take("description")
		rule.Take("title")
		rules = append(rules, name+" is "+excerpt(rule.JSON(), 120))
	}
	if rule := constraints(schema); len(rule) > 0 {
		rules = append(rules, excerpt(rule.JSON(), 1000))
	}
	return rules
}
