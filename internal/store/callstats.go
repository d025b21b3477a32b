package store

import (
	"cmp"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// ToolStats sums up one tool's calls. The times are of those that ran.
type ToolStats struct {
	Tool   string  `json:"tool"`
	Count  int     `json:"count"`
	Errors int     `json:"errors"`
	Median float64 `json:"median_ms"`
	P99    float64 `json:"p99_ms"`
}

// Stats sums calls up by tool, the most used first.
func Stats(calls []*Call) []ToolStats {
	byTool := make(map[string]*tally)
	for _, call := range calls {
		if byTool[call.Tool] == nil {
			byTool[call.Tool] = &tally{}
		}
		byTool[call.Tool].add(call)
	}
	stats := []ToolStats{}
	for name, tally := range byTool {
		stats = append(stats, tally.stats(name))
	}
	slices.SortFunc(stats, func(a, b ToolStats) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Tool, b.Tool)) })
	return stats
}

// A tally counts one tool's calls.
type tally struct {
	count  int
	errors int
	millis []float64 // of the calls that ran
}

func (t *tally) add(call *Call) {
	t.count++
	if call.failed() {
		t.errors++
	}
	if call.Outcome != string(tool.NotRun) {
		t.millis = append(t.millis, call.Millis)
	}
}

func (t *tally) stats(name string) ToolStats {
	stats := ToolStats{Tool: name, Count: t.count, Errors: t.errors}
	if len(t.millis) > 0 {
		slices.Sort(t.millis)
		stats.Median = percentile(t.millis, 50)
		stats.P99 = percentile(t.millis, 99)
	}
	return stats
}

// percentile returns the least of the values that so many percent of them do not exceed.
func percentile(sorted []float64, percent int) float64 {
	rank := (len(sorted)*percent + 99) / 100 // rounded up
	return sorted[rank-1]
}
