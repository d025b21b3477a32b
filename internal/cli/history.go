package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

func (a *app) history() *cobra.Command {
	var limit int
	list := func(*cobra.Command, []string) error { return a.listConversations(limit) }
	cmd := &cobra.Command{
		Use: "history", Short: "List, show, export or delete past conversations", Args: cobra.NoArgs, RunE: list,
		Example: "  mcpbridge history\n  mcpbridge history show 20270102-093000-k3xq7a",
	}
	cmd.PersistentFlags().IntVarP(&limit, "limit", "n", 50, "list the latest `n`; 0 lists all")
	one := func(use, short string, run func(id string) error) *cobra.Command {
		return &cobra.Command{Use: use + " ID", Short: short, Args: cobra.ExactArgs(1), RunE: func(_ *cobra.Command, args []string) error { return run(args[0]) }}
	}
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List conversations, the latest first", Args: cobra.NoArgs, RunE: list},
		one("show", "Show a conversation", a.showConversation),
		one("export", "Print a conversation as the body of a Messages request", a.exportConversation),
		one("delete", "Delete a conversation", a.state.DeleteConversation))
	return cmd
}

func (a *app) listConversations(limit int) error {
	headers := []store.Header{}
	rows := [][]string{{"ID", "LAST USED", "DIRECTORY", "PROMPT"}}
	for header := range a.state.Conversations() {
		if limit > 0 && len(headers) == limit {
			hint("There are more; --limit 0 lists all.")
			break
		}
		headers, rows = append(headers, header), append(rows, []string{header.ID, header.Updated.Format(time.DateTime), header.Dir, header.Title})
	}
	if a.json {
		return printJSON(rawjson.Marshal(headers))
	}
	return printTable(rows)
}

func (a *app) exportConversation(id string) error {
	conversation, _, err := a.state.ReadConversation(id)
	if err == nil {
		err = conversation.CloseOpenCalls() // in memory: the API refuses a call without a result
	}
	if err != nil {
		return err
	}
	body := rawjson.Object{{Key: "model", Value: rawjson.String(conversation.Model)}, {Key: "max_tokens", Value: rawjson.Number(agent.DefaultMaxTokens)}}
	body.Set("system", conversation.System)
	body.Set("tools", conversation.Tools)
	body.Set("messages", rawjson.Array(conversation.Messages...))
	return printJSON(body.JSON())
}

func (a *app) showConversation(id string) error {
	if a.json {
		return a.exportConversation(id)
	}
	_, entries, err := a.state.ReadConversation(id)
	if err != nil {
		return err
	}
	var out strings.Builder
	for _, entry := range entries {
		switch entry.Kind {
		case agent.EntryMessage, agent.EntrySummary:
			for _, block := range translate.Content(rawjson.Get(entry.Value, "content")) {
				out.WriteString(blockText(rawjson.Text(entry.Value, "role"), block))
			}
		case agent.EntryResult:
			out.WriteString(blockText("user", entry.Value))
		}
	}
	return printText(safetext.Block(out.String()))
}

func blockText(role string, block json.RawMessage) string {
	fields := rawjson.Parse(block)
	switch kind := fields.Text("type"); kind {
	case "text":
		return role + ": " + fields.Text("text") + "\n"
	case "tool_use":
		return fmt.Sprintf("  → %s %s\n", fields.Text("name"), safetext.Cut(string(fields.Get("input")), 300))
	case "tool_result":
		content := translate.Content(fields.Get("content"))
		text, mark := builtin.ReferenceText(content), "←"
		for _, part := range content {
			text += rawjson.Text(part, "text") + " "
		}
		if rawjson.Bool(fields.Get("is_error")) {
			mark = "✗"
		}
		return fmt.Sprintf("  %s %s\n", mark, safetext.Line(safetext.Cut(text, 300)))
	case "compaction":
		return "summary of the above: " + fields.Text("content") + "\n"
	case "thinking", "redacted_thinking":
		return ""
	default:
		return role + ": [" + kind + "]\n"
	}
}
