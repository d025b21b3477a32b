package session

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// clocked runs check in fake time, on a flight that has a minute without a sign of life and five in all.
func clocked(t *testing.T, call Call, check func(t *testing.T, f *Flight)) {
	synctest.Test(t, func(t *testing.T) {
		limit := Limits{Timeout: time.Minute, MaxTimeout: 5 * time.Minute}.ForCall(&call)
		f := newConn(nil, nil).Begin(t.Context(), &call, limit, 1)
		defer f.end()
		check(t, f)
	})
}

func endsAfter(t *testing.T, f *Flight, want time.Duration, setting string) {
	t.Helper()
	<-f.ctx.Done()
	testkit.Equal(t, time.Since(f.sent), want)
	testkit.Fails(t, context.Cause(f.ctx), "timed out", setting)
}

// keepProgressing reports progress every ten seconds.
func keepProgressing(f *Flight) {
	for !bounded.Wait(f.ctx.Done(), 10*time.Second) {
		f.progressed(nil)
	}
}

func TestASilentCallEndsAtItsTimeout(t *testing.T) {
	clocked(t, Call{}, func(t *testing.T, f *Flight) { endsAfter(t, f, time.Minute, `"timeout"`) })
}

func TestProgressKeepsACallUntilItsMaxTimeout(t *testing.T) {
	clocked(t, Call{}, func(t *testing.T, f *Flight) {
		go keepProgressing(f)
		endsAfter(t, f, 5*time.Minute, `"maxTimeout"`)
	})
}

func TestProgressDoesNotExtendACallsOwnTimeout(t *testing.T) {
	clocked(t, Call{Timeout: 90 * time.Second, Spent: 15 * time.Second}, func(t *testing.T, f *Flight) {
		go keepProgressing(f)
		endsAfter(t, f, 75*time.Second, "the call's timeout")
	})
}

func TestTheClockWaitsForAPerson(t *testing.T) {
	slow := func(context.Context, json.RawMessage) (json.RawMessage, error) {
		time.Sleep(time.Hour)
		return []byte(`{"action":"cancel"}`), nil
	}
	clocked(t, Call{Elicit: slow}, func(t *testing.T, f *Flight) {
		testkit.Contains(t, f.elicit([]byte("{}")), "cancel")
		endsAfter(t, f, time.Hour+time.Minute, `"timeout"`)
	})
}

func TestWorkOnAnEarlierCallIsASignOfLife(t *testing.T) {
	clocked(t, Call{}, func(t *testing.T, earlier *Flight) {
		time.Sleep(time.Second)
		behind := earlier.conn.Begin(t.Context(), earlier.call, earlier.limit, 1)
		defer behind.end()
		time.Sleep(50 * time.Second)
		earlier.Finish(nil)
		endsAfter(t, behind, 110*time.Second, `"timeout"`)
	})
}
