package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/work"
)

func (a *app) cancel() *cobra.Command {
	return &cobra.Command{
		Use:     "cancel ID",
		Short:   "End a run or a call that status shows",
		Example: "  mcpbridge cancel k3j5x2m7qa4d",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := a.askDaemon(cmd.Context(), "work/cancel", map[string]string{"id": args[0]})
			if result == nil {
				return cmp.Or(err, errNothingInFlight)
			}
			return nil
		},
	}
}

// printWork prints the work in flight, if there is any.
func printWork(items []work.Item) error {
	if len(items) == 0 {
		return nil
	}
	rows := [][]string{{"ID", "WORK", "STATE", "FOR", "CALLER"}}
	for _, item := range items {
		via := item.Via
		if item.PID != 0 {
			via += fmt.Sprintf(" (pid %d)", item.PID)
		}
		took := time.Since(item.Since).Round(time.Second).String()
		rows = append(rows, []string{item.ID, cmp.Or(item.Tool, "run"), string(item.State), took, whose(via, item.Profile, item.Project)})
	}
	if err := kit.PrintText(""); err != nil {
		return err
	}
	return kit.PrintTable(rows, "ID", "STATE", "FOR")
}
