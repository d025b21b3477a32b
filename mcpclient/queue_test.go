package mcpclient

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// A waiter is a call on its way through a queue.
type waiter struct {
	*ticket
	cancel   context.CancelFunc
	admitted bool
	heldBy   string
	failed   chan error
}

// arrive returns once the call is admitted, or has to wait. A tool whose name begins with w writes.
func arrive(t *testing.T, q *queue, tool string) *waiter {
	writes := tool[0] == 'w'
	ctx, cancel := context.WithCancel(t.Context())
	w := &waiter{ticket: &ticket{server: "s", tool: tool, alone: writes, afterWrites: writes}, cancel: cancel}
	w.failed = make(chan error, 1)
	limit := session.Limits{Timeout: time.Minute, MaxTimeout: time.Hour}.ForCall(new(Call))
	go func() {
		if err := q.enter(ctx, w.ticket, &limit, func(by string) { w.heldBy = by }); err != nil {
			w.failed <- err
			return
		}
		w.admitted = true
	}()
	synctest.Wait()
	return w
}

func admitted(waiters ...*waiter) string {
	synctest.Wait()
	var tools []string
	for _, w := range waiters {
		if w.admitted {
			tools = append(tools, w.tool)
		}
	}
	return strings.Join(tools, " ")
}

// pass lets time go by, and all that is due happen.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestTheQueueServesInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		var all []*waiter
		for _, tool := range []string{"r1", "r2", "w1", "r3", "r4", "w2"} {
			all = append(all, arrive(t, &q, tool))
		}
		for i, want := range []string{"r1 r2", "r1 r2", "r1 r2 w1", "r1 r2 w1 r3 r4", "r1 r2 w1 r3 r4"} {
			testkit.Equal(t, admitted(all...), want)
			q.leave(all[i].ticket)
		}
		testkit.Equal(t, admitted(all...), "r1 r2 w1 r3 r4 w2")
	})
}

func TestAWriteThatLeavesTheQueueLetsReadsOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		first, write, second := arrive(t, &q, "r1"), arrive(t, &q, "w"), arrive(t, &q, "r2")
		write.cancel()
		testkit.Equal(t, admitted(first, write, second), "r1 r2")
	})
}

func TestAWaitInTheQueueCountsFromItsLastMove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		arrive(t, &q, "w1")
		next := arrive(t, &q, "w2")
		for range 5 {
			pass(59 * time.Second)
			q.progressed()
		}
		moved := time.Now()
		testkit.Fails(t, <-next.failed, "timed out after 1m0s", "behind a call to w1")
		testkit.Equal(t, time.Since(moved), time.Minute)
	})
}

func TestAnAbandonedWriteHoldsBackWritesOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		over := q.abandon(arrive(t, &q, "w1").ticket, true)
		write, read := arrive(t, &q, "w2"), arrive(t, &q, "r")
		q.leave(read.ticket)
		pass(10 * time.Minute)
		testkit.Equal(t, admitted(write, read), "r")
		testkit.Equal(t, write.heldBy, "w1")
		over()
		testkit.Equal(t, admitted(write, read), "w2 r")
	})
}

func TestAWaitInTheQueueNamesACallThatIsStillRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		arrive(t, &q, "r1")
		q.leave(arrive(t, &q, "r2").ticket)
		testkit.Fails(t, <-arrive(t, &q, "w").failed, "behind a call to r1")
	})
}
