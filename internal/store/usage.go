package store

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"os"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/agent"
)

// A UsageRow adds up the ledger's entries that have one key.
type UsageRow struct {
	Key  string `json:"key"`
	Runs int    `json:"runs"`
	// Unpriced counts the runs whose price is not known, and which Cost leaves out. Cost is nil if it has no others.
	Unpriced int          `json:"unpriced"`
	Cost     *float64     `json:"cost"`
	Usage    claude.Usage `json:"usage"`
	// Outcome is that of the latest run.
	Outcome string `json:"outcome"`
}

// Usage adds up the ledger from some time on, with a row for each key in the order of their first entries.
// With [ErrUnreadLine], it also returns the rows.
func (d Dir) Usage(since time.Time, keyOf func(*agent.LedgerEntry) string) (rows []*UsageRow, unread error) {
	files, err := os.ReadDir(d.Path("usage"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	byKey := make(map[string]*UsageRow)
	unpriced := make(map[[2]string]bool) // by key and run
	add := func(e *agent.LedgerEntry) {
		key := keyOf(e)
		row := byKey[key]
		if row == nil {
			row = &UsageRow{Key: strings.Clone(key), Cost: new(float64)}
			byKey[row.Key] = row
			rows = append(rows, row)
		}
		if e.Outcome == agent.OutcomeUnfinished {
			row.Runs++
		}
		if e.Unpriced && !unpriced[[2]string{key, e.Run}] {
			unpriced[[2]string{row.Key, strings.Clone(e.Run)}] = true
			row.Unpriced++
		}
		row.Outcome = cmp.Or(e.Outcome, row.Outcome)
		row.Usage.Add(e.Usage)
		*row.Cost += e.Cost
	}
	first := d.ledgerFile(since)
	for _, file := range files {
		path := d.Path("usage", file.Name())
		if path < first || !strings.HasSuffix(path, ledgerSuffix) {
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		unread = cmp.Or(unread, readEntries(path, wholeLines(data), since, add))
	}
	for _, row := range rows {
		row.setCost(*row.Cost)
	}
	return rows, unread
}

func (r *UsageRow) setCost(dollars float64) {
	r.Cost = new(math.Round(dollars*billion) / billion)
	if dollars == 0 && r.Unpriced > 0 {
		r.Cost = nil
	}
}

// Dollars returns the part of the cost that is known.
func (r *UsageRow) Dollars() float64 { return *cmp.Or(r.Cost, new(float64)) }

// TotalUsage adds up rows.
func TotalUsage(rows []*UsageRow) *UsageRow {
	total := new(UsageRow)
	dollars := 0.0
	for _, row := range rows {
		total.Runs += row.Runs
		total.Unpriced += row.Unpriced
		total.Usage.Add(row.Usage)
		dollars += row.Dollars()
	}
	total.setCost(dollars)
	return total
}
