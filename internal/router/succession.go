package router

import (
	"maps"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
)

// A succession has new entries join the pool before the old ones leave, so that a server that both name keeps running.
// It has, by name, what is closed once an entry's successor has a copy for each of its callers.
type succession map[string]chan struct{}

// succeed returns when all have joined, or after resolvePatience.
func succeed(old, next map[string]*entry) succession {
	joined := make(succession)
	for name := range old {
		if next[name] != nil {
			joined[name] = make(chan struct{})
		}
	}
	bounded.Each(slices.Collect(maps.Keys(joined)), resolvePatience, func(name string) {
		var joining sync.WaitGroup
		for _, c := range old[name].callers() {
			joining.Go(func() {
				if held := next[name].hold(c); held != nil {
					held.share.Release()
				}
			})
		}
		joining.Wait()
		close(joined[name])
	})
	return joined
}

// retire ends the old entries. Each gives up its shares once its successor has joined.
func (joined succession) retire(old map[string]*entry) {
	for name, e := range old {
		copies := e.retire()
		leave := func() {
			for _, retiring := range copies {
				retiring.share.Leave()
			}
		}
		if done := joined[name]; done == nil || isClosed(done) {
			leave()
		} else {
			go func() {
				<-done
				leave()
			}()
		}
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
