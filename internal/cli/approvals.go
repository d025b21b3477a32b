package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
	"github.com/mcpbridge/mcpbridge/internal/work"
)

// askDaemon starts none. The result is nil if none is running.
func (a *app) askDaemon(ctx context.Context, method string, params any) (json.RawMessage, error) {
	conn, err := a.FindDaemon()
	if conn == nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Call(ctx, method, params)
}

func (a *app) openQuestions(ctx context.Context) (open []work.Open, err error) {
	raw, err := a.askDaemon(ctx, "approvals/list", struct{}{})
	if raw == nil {
		return []work.Open{}, err
	}
	err = rawjson.Unmarshal(raw, &open)
	return open, err
}

func (a *app) approvals() *cobra.Command {
	return &cobra.Command{
		Use:     "approvals",
		Short:   "Show the calls that wait for approval",
		Example: "  mcpbridge approvals\n  mcpbridge approvals --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			open, err := a.openQuestions(cmd.Context())
			switch {
			case err != nil:
				return err
			case a.JSON:
				return kit.PrintJSON(rawjson.Marshal(open))
			case len(open) == 0:
				kit.Hint("No call waits for approval.")
				return nil
			}
			var shown []string
			for _, q := range open {
				head := fmt.Sprintf("%s  from %s, for %v more", q.ID, whose(q.Via, q.Profile, q.Project),
					time.Until(q.Expires).Round(time.Second))
				shown = append(shown, safetext.Exact(head)+"\n"+terminal.Describe(os.Stdout, q.Approval))
			}
			if err := kit.PrintText(strings.Join(shown, "\n\n")); err != nil {
				return err
			}
			kit.Hint("\nAnswer with `mcpbridge approve ID` or `mcpbridge decline ID [REASON]`.")
			return nil
		},
	}
}

func whose(via, profile, project string) string {
	if profile != "" {
		via += ", profile " + profile
	}
	if project != "" {
		via += ", in " + project
	}
	return via
}

func (a *app) approve() *cobra.Command {
	return &cobra.Command{
		Use:               "approve ID",
		Short:             "Let a waiting call run, once",
		Example:           "  mcpbridge approve k3j5x2m7qa4d",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeQuestion,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.answerQuestion(cmd.Context(), control.AnswerParams{ID: args[0], Approve: true}, "Approved")
		},
	}
}

func (a *app) decline() *cobra.Command {
	return &cobra.Command{
		Use:               "decline ID [REASON]",
		Short:             "Refuse a waiting call, and tell the model why",
		Example:           "  mcpbridge decline k3j5x2m7qa4d write it under reports",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeQuestion,
		RunE: func(cmd *cobra.Command, args []string) error {
			params := control.AnswerParams{ID: args[0], Reason: strings.Join(args[1:], " ")}
			return a.answerQuestion(cmd.Context(), params, "Declined")
		},
	}
}

var errNothingInFlight = tool.Usagef("no daemon is running, so no call waits or runs")

func (a *app) answerQuestion(ctx context.Context, params control.AnswerParams, done string) error {
	asked, err := a.askDaemon(ctx, "approvals/answer", params)
	switch {
	case err != nil:
		return err
	case asked == nil:
		return errNothingInFlight
	case a.JSON:
		return kit.PrintJSON(asked)
	}
	kit.Hint("%s %s.", done, rawjson.Text(asked, "tool"))
	return nil
}

func (a *app) completeQuestion(cmd *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	open, _ := a.openQuestions(cmd.Context()) // the command itself says what is wrong
	for _, q := range open {
		if len(args) == 0 {
			ids = append(ids, q.ID+"\t"+q.Tool)
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
