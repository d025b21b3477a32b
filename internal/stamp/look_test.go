package stamp_test

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/stamp"
)

func TestASharedLookMissesNoEarlierEdit(t *testing.T) {
	const callers, calls = 32, 500
	var look stamp.Look[int64]
	var edits, looks atomic.Int64
	read := func() int64 {
		looks.Add(1)
		defer runtime.Gosched() // others edit before the answer is given
		return edits.Load()
	}
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			for range calls {
				edit := edits.Add(1)
				if seen := look.Take(read); seen < edit {
					t.Errorf("after edit %d, the look saw only edit %d", edit, seen)
					return
				}
			}
		})
	}
	group.Wait()
	if looks.Load() == callers*calls {
		t.Error("no look was shared")
	}
}

func TestALookThatHangsHoldsNoOtherBack(t *testing.T) {
	var look stamp.Look[string]
	began, resume := make(chan struct{}), make(chan struct{})
	var group sync.WaitGroup
	group.Go(func() {
		look.Take(func() string {
			close(began)
			<-resume
			return "old"
		})
	})
	<-began
	beside := look.Take(func() string { return "new" })
	close(resume)
	group.Wait()
	after := look.Take(func() string { return "new" })
	if beside != "new" || after != "new" {
		t.Errorf("got %q beside the slow look and %q after it, want new", beside, after)
	}
}
