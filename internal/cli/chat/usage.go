package chat

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

var usageKeys = map[string]func(*agent.LedgerEntry) string{
	"day":          localDays(),
	"profile":      func(e *agent.LedgerEntry) string { return e.Profile },
	"model":        func(e *agent.LedgerEntry) string { return e.Model },
	"conversation": func(e *agent.LedgerEntry) string { return e.Conversation },
	"run":          func(e *agent.LedgerEntry) string { return e.Run },
}

// localDays returns a function that names an entry's day, and works that out only when it changes.
func localDays() func(*agent.LedgerEntry) string {
	var name string
	var from, until time.Time
	return func(e *agent.LedgerEntry) string {
		if e.Time.Before(from) || !e.Time.Before(until) {
			year, month, day := e.Time.Date()
			from, until = e.Time, time.Date(year, month, day+1, 0, 0, 0, 0, time.Local)
			name = e.Time.Format(time.DateOnly)
		}
		return name
	}
}

func (a *app) usage() *cobra.Command {
	since := config.Duration(7 * 24 * time.Hour)
	var by string
	keys := slices.Sorted(maps.Keys(usageKeys))
	cmd := &cobra.Command{
		Use:     "usage",
		Short:   "Show what runs have cost",
		Args:    cobra.NoArgs,
		Example: "  mcpbridge usage\n  mcpbridge usage --since 30d --by profile",
		RunE: func(*cobra.Command, []string) error {
			if usageKeys[by] == nil {
				return tool.Usagef("--by takes one of %s, not %q", strings.Join(keys, ", "), by)
			}
			return a.showUsage(time.Now().Add(-since.Or(0)).Truncate(time.Second), by)
		},
	}
	cmd.Flags().Var(kit.DurationFlag{Duration: &since}, "since", "only the last so long, such as 12h or 30d")
	cmd.Flags().Lookup("since").DefValue = "7d"
	cmd.Flags().StringVar(&by, "by", "day", "a row for each `key`: "+strings.Join(keys, ", "))
	_ = cmd.RegisterFlagCompletionFunc("by", cobra.FixedCompletions(keys, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *app) showUsage(since time.Time, by string) error {
	rows, unread := a.State.Usage(since, usageKeys[by])
	if unread != nil && !errors.Is(unread, store.ErrUnreadLine) {
		return unread
	}
	switch by {
	case "day":
		slices.SortFunc(rows, func(a, b *store.UsageRow) int { return cmp.Compare(a.Key, b.Key) })
	case "profile", "model", "conversation":
		slices.SortStableFunc(rows, func(a, b *store.UsageRow) int { return cmp.Compare(b.Dollars(), a.Dollars()) })
	}
	total := store.TotalUsage(rows)
	if a.JSON {
		return cmp.Or(kit.PrintJSON(rawjson.Marshal(struct {
			Since    time.Time         `json:"since"`
			Runs     int               `json:"runs"`
			Unpriced int               `json:"unpriced"`
			Cost     *float64          `json:"cost"`
			Usage    claude.Usage      `json:"usage"`
			Rows     []*store.UsageRow `json:"rows"`
		}{since, total.Runs, total.Unpriced, total.Cost, total.Usage, rows})), unread)
	}
	total.Key = "total"
	err := printUsage(by, rows, total)
	if total.Unpriced > 0 {
		kit.Hint(`No price is known for %d of these runs; add their models under "models" in the config.`, total.Unpriced)
	}
	return cmp.Or(err, unread)
}

func printUsage(by string, rows []*store.UsageRow, total *store.UsageRow) error {
	const barWidth = 20
	most := 0.0
	for _, row := range rows {
		most = max(most, row.Dollars())
	}
	key := strings.ToUpper(by)
	table := [][]string{{key, "COST", "", "RUNS", "TOKENS IN", "OUT"}}
	for _, row := range append(rows, total) {
		note := ""
		switch {
		case by == "run" || by == "conversation":
			note, table[0][2] = row.Outcome, "OUTCOME"
		case row != total && most > 0 && terminal.Width(os.Stdout) > 0:
			note = strings.Repeat("█", int(math.Ceil(barWidth*row.Dollars()/most)))
		}
		table = append(table, []string{
			cmp.Or(row.Key, "(none)"), costCell(row), note,
			strconv.Itoa(row.Runs), strconv.Itoa(row.Usage.Prompt()), strconv.Itoa(row.Usage.Output),
		})
	}
	return kit.PrintTable(table, key, "COST", table[0][2])
}

// costCell never shows a run without a price as free.
func costCell(row *store.UsageRow) string {
	switch {
	case row.Cost == nil:
		return "unknown"
	case row.Unpriced > 0:
		return fmt.Sprintf("$%.4f + unknown", *row.Cost)
	}
	return fmt.Sprintf("$%.4f", *row.Cost)
}
