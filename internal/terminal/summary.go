package terminal

import (
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/internal/columns"
)

// Summary words a run's turns, tokens and cost, in rows that fit width. A width of 0 gives one row.
func Summary(r *agent.Result, width int) string {
	turns := fmt.Sprintf("%d turns", r.Turns)
	if r.Turns == 1 {
		turns = "1 turn"
	}
	cost := "cost unknown"
	if r.Cost != nil {
		cost = fmt.Sprintf("about $%.4f", *r.Cost)
	}
	in := fmt.Sprintf("%d tokens in (cache: %d read, %d written)",
		r.Usage.Prompt(), r.Usage.CacheRead, r.Usage.CacheWrite)
	out := fmt.Sprintf("%d out", r.Usage.Output)

	var rows []string
	for _, row := range columns.Fill([]string{turns, in, out, cost}, " · ", width) {
		rows = append(rows, columns.Wrap(row, width)...) // on a narrow screen, one part may be too wide
	}
	return strings.Join(rows, "\n")
}

// Millis words a duration.
func Millis(ms float64) string {
	switch {
	case ms >= 1000:
		return fmt.Sprintf("%.1f s", ms/1000)
	case ms >= 10:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.1f ms", ms)
}
