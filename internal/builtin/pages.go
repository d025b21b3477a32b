package builtin

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/definition"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// A search's first page loads tools. The later ones name the other matches, which costs far less.
const (
	pageSize = 20
	lastPage = 50
)

// pageOf also takes 0 for the first page.
func pageOf(arguments json.RawMessage) (int, error) {
	page, valid := wholeNumber(rawjson.Get(arguments, "page"), lastPage)
	if !valid {
		return 0, tool.Usagef(`"page" must be a whole number from 1 to %d; leave it out for the best matches`, lastPage)
	}
	return max(1, page), nil
}

// pageText lists a later page of the matches that the first did not load. It
// opens with words of ours, so no server's text can make it pass for [References].
func pageText(others []Match, page int) string {
	start := (page - 2) * pageSize
	if start >= len(others) {
		return "No more tools match. Leave out the page for the best matches, or try other words."
	}
	end := min(start+pageSize, len(others))
	lines := []string{"More matches. To use one, first search for its name, with no page."}
	for _, match := range others[start:end] {
		line := match.Tool.FullName
		if about := lead(rawjson.Text(definition.Of(match.Tool).Description)); about != "" {
			line += ": " + about
		}
		lines = append(lines, line)
	}
	if end < len(others) && page < lastPage {
		lines = append(lines, fmt.Sprintf("Page %d has more.", page+1))
	}
	return strings.Join(lines, "\n")
}

// lead returns the start of a description as one short line.
func lead(description string) string {
	const longest = 100
	paragraph, _, _ := strings.Cut(strings.TrimSpace(description), "\n\n")
	return safetext.Cut(safetext.Line(paragraph), longest)
}
