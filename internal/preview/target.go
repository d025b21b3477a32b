package preview

import (
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// targetEndings end the names of arguments that say what a call acts on, the most telling first.
var targetEndings = [][]string{
	{"path", "file", "filename", "source", "destination", "url", "uri", "command", "cmd", "directory"},
	{"query", "sql", "repo", "table", "channel", "recipient", "target", "element", "name", "title", "id"},
}

const mostTargets = 3

// Question returns the rows of a question with the call's target beside it, or below it if there is no room.
func (p *Preview) Question(question string) []string {
	var rows []string
	for _, part := range Wrap(Spell(question), p.display.Columns) {
		rows = append(rows, p.display.paint(yellow, part))
	}
	targets := p.targets()
	if len(targets) == 1 && Width(Spell(question)+" "+targets[0]) <= p.display.Columns {
		return []string{rows[0] + " " + targets[0]}
	}
	for _, target := range targets[:min(len(targets), mostTargets)] {
		rows = append(rows, indent+Shorten(target, p.display.Columns-len(indent)))
	}
	if len(targets) > mostTargets {
		rows = append(rows, p.note(yellow, "and "+count(len(targets)-mostTargets, "more argument")+" like these").text)
	}
	return rows
}

// targets returns the arguments that name what the call acts on, or else its first line of text.
func (p *Preview) targets() []string {
	for _, endings := range targetEndings {
		var targets []string
		for key, value := range rawjson.Members(p.arguments) {
			name := strings.TrimSuffix(strings.ToLower(key), "s")
			if slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) }) {
				targets = append(targets, describeTarget(key, value))
			}
		}
		if targets != nil {
			return targets
		}
	}
	for key, value := range rawjson.Members(p.arguments) {
		if isText(value) && !strings.Contains(rawjson.Text(value), "\n") {
			return []string{describeTarget(key, value)}
		}
	}
	return nil
}

// describeTarget gives the value as JSON, in which a quote cannot seem to end it.
func describeTarget(key string, value []byte) string {
	if isText(value) {
		value = rawjson.String(rawjson.Text(value))
	}
	return keyName(key) + ": " + Spell(string(value))
}
