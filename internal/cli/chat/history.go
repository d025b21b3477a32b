package chat

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

func (a *app) history() *cobra.Command {
	var limit int
	list := func(_ *cobra.Command, words []string) error {
		return a.listConversations(limit, strings.Fields(strings.Join(words, " ")))
	}
	cmd := &cobra.Command{
		Use:     "history [WORDS]",
		Short:   "List, search, show, export or delete past conversations",
		Args:    cobra.ArbitraryArgs,
		RunE:    list,
		Example: "  mcpbridge history\n  mcpbridge history march invoices\n  mcpbridge history show 20270102-093000-k3xq7a",
	}
	cmd.PersistentFlags().IntVarP(&limit, "limit", "n", 50, "list the latest `n`; 0 lists all")
	_ = cmd.RegisterFlagCompletionFunc("limit", cobra.NoFileCompletions)
	one := func(use, short string, run func(id string) error) *cobra.Command {
		return &cobra.Command{
			Use:   use + " ID",
			Short: short,
			Args:  cobra.ExactArgs(1),
			ValidArgsFunction: func(cmd *cobra.Command, args []string, start string) (choices, cobra.ShellCompDirective) {
				if len(args) > 0 {
					return cobra.NoFileCompletions(cmd, args, start)
				}
				return offer(a.conversationChoices)(cmd, args, start)
			},
			RunE: func(_ *cobra.Command, args []string) error { return run(args[0]) },
		}
	}
	cmd.AddCommand(
		&cobra.Command{Use: "list [WORDS]", Short: "List conversations, the latest first", RunE: list},
		one("show", "Show a conversation", a.showConversation),
		one("export", "Print a conversation as the body of a Messages request", a.exportConversation),
		one("delete", "Delete a conversation and its stored results", a.State.DeleteConversation))
	return cmd
}

// findConversations returns the latest that have all the words, and at most limit if that is positive.
func (a *app) findConversations(limit int, words []string) (headers []store.Header) {
	for header := range a.State.Conversations() {
		found, err := a.State.Mentions(header, words)
		if err != nil {
			kit.Hint("mcpbridge: not searched: %v", err)
		}
		if !found {
			continue
		}
		if limit > 0 && len(headers) == limit {
			kit.Hint("There are more; --limit 0 lists all.")
			break
		}
		headers = append(headers, header)
	}
	if headers == nil && len(words) > 0 {
		kit.Hint("No conversation has all of these words.")
	}
	return headers
}

// usageOf returns what conversations have cost, by their ids.
func (a *app) usageOf(headers []store.Header) map[string]*store.UsageRow {
	since := time.Now()
	for _, header := range headers {
		if header.Created.Before(since) {
			since = header.Created
		}
	}
	rows, err := a.State.Usage(since, usageKeys["conversation"])
	if err != nil {
		kit.Hint("mcpbridge: costs may be missing: %v", err)
	}
	byID := make(map[string]*store.UsageRow)
	for _, row := range rows {
		byID[row.Key] = row
	}
	return byID
}

func (a *app) listConversations(limit int, words []string) error {
	type listed struct {
		store.Header
		Cost     *float64 `json:"cost"`
		Unpriced int      `json:"unpriced,omitzero"`
		Outcome  string   `json:"outcome,omitzero"`
	}
	headers := a.findConversations(limit, words)
	usage := a.usageOf(headers)
	list := []listed{}
	rows := [][]string{{"ID", "LAST USED", "COST", "OUTCOME", "DIRECTORY", "PROMPT"}}
	for _, header := range headers {
		used := cmp.Or(usage[header.ID], new(store.UsageRow))
		list = append(list, listed{header, used.Cost, used.Unpriced, used.Outcome})
		updated := header.Updated.Format(time.DateTime)
		rows = append(rows, []string{header.ID, updated, costCell(used), used.Outcome, header.Dir, header.Title})
	}
	if a.JSON {
		return kit.PrintJSON(rawjson.Marshal(list))
	}
	const directory, roomForAll = 4, 110
	if width := terminal.Width(os.Stdout); width > 0 && width < roomForAll { // the prompt tells more
		for i, row := range rows {
			rows[i] = slices.Delete(row, directory, directory+1)
		}
		return kit.PrintTable(rows, "ID", "LAST USED", "COST", "OUTCOME")
	}
	return kit.PrintTable(rows, "ID", "LAST USED", "COST", "OUTCOME", "PROMPT")
}
