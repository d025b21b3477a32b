package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

func (a *app) history() *cobra.Command {
	var limit int
	list := func(*cobra.Command, []string) error { return a.listConversations(limit) }
	cmd := &cobra.Command{
		Use:     "history",
		Short:   "List, show, export or delete past conversations",
		Args:    cobra.NoArgs,
		RunE:    list,
		Example: "  mcpbridge history\n  mcpbridge history show 20270102-093000-k3xq7a",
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
		&cobra.Command{Use: "list", Short: "List conversations, the latest first", Args: cobra.NoArgs, RunE: list},
		one("show", "Show a conversation", a.showConversation),
		one("export", "Print a conversation as the body of a Messages request", a.exportConversation),
		one("delete", "Delete a conversation and its stored results", a.state.DeleteConversation))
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
		headers = append(headers, header)
		rows = append(rows, []string{header.ID, header.Updated.Format(time.DateTime), header.Dir, header.Title})
	}
	if a.json {
		return printJSON(rawjson.Marshal(headers))
	}
	return printTable(rows, "ID", "PROMPT")
}
