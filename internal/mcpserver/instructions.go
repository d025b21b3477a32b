package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf16"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
)

// instructionsRoom is where Claude Code cuts a server's instructions, in UTF-16 units.
const instructionsRoom = 4096

const instructionsTool = gate.Reserved + "__read_instructions"

const instructionsToolEntry = `{
	"name": "` + instructionsTool + `",
	"description": "Read the whole of one server's instructions, where you were given only their start.",
	"annotations": {"readOnlyHint": true, "openWorldHint": false},
	"inputSchema": {"type": "object", "required": ["server"], "properties": {"server": {"type": "string"}}}}`

const (
	cutMark = "… [cut]"
	cutNote = "Before you use a server whose instructions end in [cut], read them with " + instructionsTool + "."
)

// instructions returns those of the server that is shown, or a share for each of several.
func (c *Client) instructions(catalogs []*gate.Catalog) string {
	if !c.merged() {
		if len(catalogs) != 1 {
			return ""
		}
		return catalogs[0].Listing.Instructions
	}
	head, sections := c.serverNames(catalogs), c.sections(catalogs)
	if !c.mustCut(catalogs) {
		return joinSections(head, sections, instructionsRoom)
	}
	if !c.deniesOwn(instructionsTool) {
		head += "\n" + cutNote
	}
	// Short sections stay whole, and the others get equal shares of what is left.
	share := sort.Search(instructionsRoom, func(share int) bool { return !fits(joinSections(head, sections, share+1)) })
	return joinSections(head, sections, share)
}

func (c *Client) mustCut(catalogs []*gate.Catalog) bool {
	return !fits(joinSections(c.serverNames(catalogs), c.sections(catalogs), instructionsRoom))
}

// serverNames is the first line, of which 250 characters are all that Codex's model sees before it searches for tools.
// It also names the servers that have not listed their tools yet.
func (c *Client) serverNames(catalogs []*gate.Catalog) string {
	names := slices.Clone(c.gate.Servers(&c.caller))
	usable := func(t *gate.Tool) bool { return !c.gate.Denies(&c.caller, t) }
	for _, catalog := range catalogs {
		if len(catalog.Tools) > 0 && !slices.ContainsFunc(catalog.Tools, usable) {
			names = slices.DeleteFunc(names, func(name string) bool { return name == catalog.Server })
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "Tools of these servers: " + strings.Join(names, ", ") + "."
}

// sections has the instructions of each server that the client can use, under that server's name.
func (c *Client) sections(catalogs []*gate.Catalog) []string {
	var sections []string
	for i := range catalogs {
		if text := c.scope.Router.Agent.Instructions(&c.caller, catalogs[i:i+1]); text != "" {
			sections = append(sections, text)
		}
	}
	return sections
}

// joinSections cuts each section that is longer than share.
func joinSections(head string, sections []string, share int) string {
	parts := []string{head}
	for _, section := range sections {
		if units := utf16.Encode([]rune(section)); len(units) > share {
			start := string(utf16.Decode(units[:max(0, share-len(cutMark))]))
			section = strings.TrimSuffix(start, "\uFFFD") + cutMark // which is half a character
		}
		parts = append(parts, section)
	}
	return strings.Join(parts, "\n\n")
}

func fits(text string) bool { return len(utf16.Encode([]rune(text))) <= instructionsRoom }

// instructionsTools returns the entry of instructionsTool if the client needs it.
func (c *Client) instructionsTools(catalogs []*gate.Catalog) []json.RawMessage {
	if !c.merged() || !c.mustCut(catalogs) || c.deniesOwn(instructionsTool) {
		return nil
	}
	return []json.RawMessage{json.RawMessage(instructionsToolEntry)}
}

func (c *Client) readInstructions(ctx context.Context, server string) (json.RawMessage, error) {
	catalogs, err := c.catalogs(ctx)
	if err != nil {
		return nil, err
	}
	for i, catalog := range catalogs {
		if catalog.Server == server && c.sections(catalogs[i:i+1]) != nil {
			return tool.TextResult(catalog.Listing.Instructions), nil
		}
	}
	return tool.ErrorResult(fmt.Errorf(`%q has no instructions; give a server's name as "server"`, server)), nil
}
