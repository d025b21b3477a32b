package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// resumedID returns the conversation that a run with a new prompt goes on with, or "" for a new one.
func (a *app) resumedID(params *control.RunParams) (string, error) {
	if !params.Continue {
		return params.Resume, nil
	}
	if params.Resume != "" {
		return "", tool.Usagef("--continue and --resume exclude one another; keep one")
	}
	dir := a.Source().Dir
	latest, err := a.State.Latest(dir)
	return cmp.Or(a.State.LatestAnswered(dir), latest), err
}

// keepToConversation gives a request beside a run the profile and servers that the run's conversation keeps to.
func (a *app) keepToConversation(common *control.Common, params *control.RunParams) error {
	id, err := a.resumedID(params)
	if id == "" || err != nil {
		return err
	}
	conversation, _, err := a.State.ReadConversation(id)
	if err != nil {
		return err
	}
	common.Profile = cmp.Or(common.Profile, conversation.Profile)
	if len(common.Servers) == 0 {
		common.Servers = conversation.Servers
	}
	return nil
}

// resumeAsFlagged takes up the conversation of --continue or --resume.
func (c *chat) resumeAsFlagged() error {
	id, err := c.resumedID(&c.params)
	if id == "" || err != nil {
		return err
	}
	c.params.Continue = false
	return c.takeUp(id)
}

// resume takes up a conversation by its id, or one that the user picks.
func (c *chat) resume(ctx context.Context, id string) error {
	if id != "" {
		return c.takeUp(id)
	}
	ids, err := c.listRecent()
	if err != nil || !interactive() {
		return err
	}
	kit.Hint("Type its number, or press Enter to stay here.")
	line, err := c.read()
	if errors.Is(err, io.EOF) {
		return errQuit
	}
	if err != nil || strings.TrimSpace(line) == "" {
		return err
	}
	number, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil && strings.HasPrefix(line, "/") { // the user has moved on
		return c.take(ctx, line)
	}
	if number < 1 || number > len(ids) {
		return tool.Usagef("that is no number from 1 to %d, so nothing was resumed or sent", len(ids))
	}
	return c.takeUp(ids[number-1])
}

// listRecent prints this directory's latest conversations with numbers, and returns their ids.
func (c *chat) listRecent() ([]string, error) {
	const most = 15
	var ids []string
	rows := [][]string{{"#", "ID", "PROMPT"}}
	dir := c.Source().Dir
	for header := range c.State.Conversations() {
		if header.Dir != dir {
			continue
		}
		ids = append(ids, header.ID)
		rows = append(rows, []string{strconv.Itoa(len(ids)), header.ID, header.Title})
		if len(ids) == most {
			break
		}
	}
	if ids == nil {
		return nil, tool.Usagef("no conversation began in %s; `mcpbridge history` lists those of every directory", dir)
	}
	return ids, kit.PrintTable(rows)
}

// takeUp has the next message go to a saved conversation, and shows a person where that left off.
func (c *chat) takeUp(id string) error {
	conversation, entries, err := c.State.ReadConversation(id)
	if err != nil {
		return err
	}
	if profile := c.params.Profile; profile != "" && profile != conversation.Profile {
		return tool.Usagef("conversation %s did not begin under profile %q; resume it without --profile", id, profile)
	}
	c.params.Resume = conversation.ID
	c.total.Model = conversation.Model
	kit.Hint("Resumed %s.", conversation.ID)
	if terminal.Is(os.Stdout) && !c.JSON {
		c.showEnd(entries)
	}
	return nil
}

// showEnd shows the last prompt, the tools that were called for it, and the end of the last thing said.
func (c *chat) showEnd(entries []agent.Entry) {
	const longestPrompt, mostLines = 300, 20
	last := lastExchange(entries)
	fmt.Println(terminal.Paint(os.Stdout, terminal.Bold, "> ") + safetext.Line(safetext.Cut(last.prompt, longestPrompt)))
	if last.tools != nil {
		fmt.Println(terminal.Paint(os.Stdout, terminal.Dim, "Called "+safetext.Line(strings.Join(last.tools, ", "))))
	}
	end, cut := lastLines(last.answer, mostLines)
	if cut {
		fmt.Println(terminal.Paint(os.Stdout, terminal.Dim, "… `mcpbridge history show "+c.params.Resume+"` has the rest."))
	}
	c.Screen.Markdown(cmp.Or(end, "(It has no answer yet.)"))
}

type exchange struct {
	prompt, answer string
	tools          []string
}

// lastExchange reads the entries and not the messages, of which a summary may have taken the place.
func lastExchange(entries []agent.Entry) exchange {
	var last exchange
	for i, entry := range entries {
		if entry.Kind != agent.EntryMessage {
			continue
		}
		blocks := translate.Content(rawjson.Get(entry.Value, "content"))
		carriedOver := i > 0 && entries[i-1].Kind == agent.EntrySummary && promptText(blocks) == agent.AfterSummary
		switch role := rawjson.Text(entry.Value, "role"); {
		case role == "user" && !carriedOver:
			last = exchange{prompt: promptText(blocks)}
		case role == "assistant":
			last.addAnswer(blocks)
		}
	}
	return last
}

func promptText(blocks []json.RawMessage) string {
	var parts []string
	for _, block := range blocks {
		parts = append(parts, cmp.Or(rawjson.Text(block, "text"), blockLabel(block)))
	}
	return strings.Join(parts, " ")
}

func (e *exchange) addAnswer(blocks []json.RawMessage) {
	var text strings.Builder
	for _, block := range blocks {
		text.WriteString(rawjson.Text(block, "text"))
		name := rawjson.Text(block, "name")
		if strings.HasSuffix(rawjson.Text(block, "type"), "tool_use") && !slices.Contains(e.tools, name) {
			e.tools = append(e.tools, name)
		}
	}
	e.answer = cmp.Or(strings.TrimSpace(text.String()), e.answer)
}

// lastLines returns the end of a Markdown text. A block of code that it starts in gets its opening fence.
func lastLines(text string, most int) (end string, cut bool) {
	lines := strings.Split(text, "\n")
	start := max(len(lines)-most, 0)
	fence := ""
	for _, line := range lines[:start] {
		switch isFence := strings.HasPrefix(strings.TrimSpace(line), "```"); {
		case isFence && fence == "":
			fence = line + "\n"
		case isFence:
			fence = ""
		}
	}
	return fence + strings.Join(lines[start:], "\n"), start > 0
}
