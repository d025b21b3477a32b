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
	byTool := make(map[string][]*Call)
	for _, call := range calls {
		byTool[call.Tool] = append(byTool[call.Tool], call)
	}
	stats := []ToolStats{}
	for name, own := range byTool {
		stats = append(stats, statsOf(name, own))
	}
	slices.SortFunc(stats, func(a, b ToolStats) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Tool, b.Tool)) })
	return stats
}

func statsOf(name string, calls []*Call) ToolStats {
	stats := ToolStats{Tool: name, Count: len(calls)}
	var times []float64
	for _, call := range calls {
		if call.failed() {
			stats.Errors++
		}
		if call.Outcome != string(tool.NotRun) {
			times = append(times, call.Millis)
		}
	}
	if len(times) > 0 {
		slices.Sort(times)
		stats.Median = percentile(times, 50)
		stats.P99 = percentile(times, 99)
	}
	return stats
}

// percentile returns the least of the values that so many percent of them do not exceed.
func percentile(sorted []float64, percent int) float64 {
	rank := (len(sorted)*percent + 99) / 100 // rounded up
	return sorted[rank-1]
}
