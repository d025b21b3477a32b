package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/columns"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/glob"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

func (a *app) calls() *cobra.Command {
	var filter store.CallFilter
	var since config.Duration
	var limit int
	var follow, stats bool
	cmd := &cobra.Command{
		Use:   "calls",
		Short: "Show the log of tool calls",
		Args:  cobra.NoArgs,
		Example: "  mcpbridge calls --tool 'files__*' --failed --since 2h\n" +
			"  mcpbridge calls --stats\n  mcpbridge calls --follow",
		RunE: func(*cobra.Command, []string) error {
			if err := glob.Check(filter.Tool); filter.Tool != "" && err != nil {
				return tool.Usagef("--tool: %w", err)
			}
			if since > 0 {
				filter.Since = time.Now().Add(-since.Or(0))
			}
			if stats && follow {
				return tool.Usagef("--stats and --follow exclude each other")
			}
			if stats {
				limit = 0
			}
			reader := a.State.Calls(filter)
			calls, err := reader.Next(limit)
			switch {
			case err != nil:
				return err
			case stats:
				return a.printStats(store.Stats(calls))
			case follow:
				return a.followCalls(reader, calls)
			case limit > 0 && len(calls) == limit:
				kit.Hint("These are the last %d; --limit 0 shows all.", limit)
			}
			return a.printCalls(calls, filter.Failed)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.Tool, "tool", "", "only tools that match `glob`")
	flags.StringVar(&filter.Via, "via", "", "only this `way` in: cli, socket, http or mcp")
	flags.StringVar(&filter.Conversation, "conversation", "", "only the conversation with this `id`")
	flags.StringVar(&filter.Run, "run", "", "only the run with this `id`, as in the endpoint's Mcpbridge-Run-Id header")
	a.ProfileFlagFor(cmd, &filter.Profile, "only calls under the profile of this `name`")
	flags.BoolVar(&filter.Failed, "failed", false, "only calls that failed or did not run, each with its cause")
	flags.Var(kit.DurationFlag{Duration: &since}, "since", "only calls of the last so long, such as 2h")
	flags.IntVarP(&limit, "limit", "n", 100, "show the last `n`; 0 shows all")
	flags.BoolVarP(&follow, "follow", "f", false, "keep showing new calls")
	flags.BoolVar(&stats, "stats", false, "show count, errors, median and p99 for each tool")
	return cmd
}

func callRow(call *store.Call) []string {
	when, _ := time.Parse(time.RFC3339, call.Time)
	via := call.Via
	if call.Profile != "" {
		via += ":" + safetext.Line(call.Profile)
	}
	ended := when.Local().Format(time.DateTime)
	took := terminal.Millis(call.Millis)
	return []string{ended, via, call.Tool, call.Decision, call.Outcome, took, call.Conversation, call.Run}
}

func (a *app) printCalls(calls []*store.Call, causes bool) error {
	if a.JSON {
		lines := make([]json.RawMessage, len(calls))
		for i, call := range calls {
			lines[i] = call.JSON
		}
		return kit.PrintJSON(rawjson.Array(lines...))
	}
	rows := [][]string{{"TIME", "VIA", "TOOL", "DECISION", "OUTCOME", "TOOK", "CONVERSATION", "RUN"}}
	for _, call := range calls {
		rows = append(rows, callRow(call))
	}
	lines := strings.Split(kit.FormatTable(rows, "TOOL", "TIME", "OUTCOME"), "\n")
	if causes {
		for i, call := range calls {
			lines[i+1] += causeOf(call)
		}
	}
	return kit.PrintText(strings.Join(lines[:len(rows)], "\n"))
}

// causeOf returns what follows a failed call's row: lines of their own on a terminal, and otherwise a last field.
func causeOf(call *store.Call) string {
	const indent = "  "
	cause, width := safetext.Line(call.Cause), terminal.Width(os.Stdout)
	switch {
	case cause == "":
		return ""
	case width <= len(indent):
		return indent + cause
	}
	return "\n" + indent + strings.Join(columns.Wrap(cause, width-len(indent)), "\n"+indent)
}

func (a *app) followCalls(reader *store.CallReader, calls []*store.Call) (err error) {
	for ; err == nil; calls, err = reader.Next(0) {
		for _, call := range calls {
			line := string(call.JSON)
			if !a.JSON {
				row := callRow(call)
				line = fmt.Sprintf("%s  %-6s  %-32s  %-10s  %-7s  %8s  %s  %s",
					row[0], row[1], safetext.Line(row[2]), row[3], row[4], row[5], row[6], row[7]) + causeOf(call)
			}
			if err := kit.PrintText(line); err != nil {
				return err
			}
		}
		time.Sleep(followEvery)
	}
	return err
}

func (a *app) printStats(stats []store.ToolStats) error {
	if a.JSON {
		return kit.PrintJSON(rawjson.Marshal(stats))
	}
	rows := [][]string{{"TOOL", "COUNT", "ERRORS", "MEDIAN", "P99"}}
	for _, s := range stats {
		rows = append(rows, []string{
			s.Tool, strconv.Itoa(s.Count), strconv.Itoa(s.Errors), terminal.Millis(s.Median), terminal.Millis(s.P99),
		})
	}
	return kit.PrintTable(rows)
}
