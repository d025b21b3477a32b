package main

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// usage times that command over a year of runs, each with three answers.
func (l *lab) usage() {
	const runs, year = 100_000, 365 * 24 * time.Hour
	s := l.trivial(10)
	ledger := store.Dir(s.state + "/mcpbridge").Ledger()
	for i := range runs {
		at := time.Now().Add(-year / runs * time.Duration(runs-i))
		entry := agent.LedgerEntry{
			Time:         at,
			Run:          rand.Text(),
			Profile:      fmt.Sprint("job", i%5),
			Model:        claude.DefaultModel,
			Conversation: at.Format("20060102-150405-") + rand.Text()[:6],
			Usage:        claude.Usage{Input: 12, Output: 340, CacheWrite: 1200, CacheRead: 15_000},
			Cost:         0.0079,
		}
		for _, entry.Outcome = range []string{agent.OutcomeUnfinished, "", "", "", agent.OutcomeOK} {
			check(ledger.Add(entry))
		}
	}
	by := func(key string) timing { return timed(func() { s.ours("usage", "--since", "366d", "--by", key) }) }
	t := medians(by("day"), by("profile"), by("conversation"))
	report("`usage` over a year of 100,000 runs: by day; by profile; by conversation",
		"%s; %s; %s", short(t[0]), short(t[1]), short(t[2]))
}
