// Package bounded waits only so long for work that may never end, such as a look at a mount that hangs.
package bounded

import "time"

// Wait reports whether done was closed within patience.
func Wait(done <-chan struct{}, patience time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(patience):
		return false
	}
}

// Map does the work for all items at once. An item whose work takes longer than patience gets the zero value,
// and that work goes on unseen.
func Map[Item, Result any](items []Item, patience time.Duration, work func(Item) Result) []Result {
	type outcome struct {
		index  int
		result Result
	}
	outcomes := make(chan outcome, len(items))
	for i, item := range items {
		go func() { outcomes <- outcome{index: i, result: work(item)} }()
	}
	results := make([]Result, len(items))
	late := time.After(patience)
	for range items {
		select {
		case done := <-outcomes:
			results[done.index] = done.result
		case <-late:
			return results
		}
	}
	return results
}

// Each is [Map] for work without a result.
func Each[Item any](items []Item, patience time.Duration, work func(Item)) {
	Map(items, patience, func(item Item) struct{} {
		work(item)
		return struct{}{}
	})
}
