package mcpclient

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A serial is a server with one thread, for fake time. A call takes its argument's seconds; -1 ends the server.
type serial struct {
	startsIn   time.Duration
	broken     atomic.Bool
	concurrent bool // it has many threads after all, and ignores pings
	starts     atomic.Int32
}

func (s *serial) serve(ctx context.Context, in io.Reader, out io.Writer) error {
	s.starts.Add(1)
	if s.broken.Load() {
		return errors.New("it is broken")
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	requests := make(chan wire.Message, 100) // as a pipe's buffer
	go func() {
		defer end()
		for lines := bufio.NewScanner(in); lines.Scan(); {
			requests <- wire.Split(bytes.Clone(lines.Bytes()))
		}
	}()
	bounded.Wait(ctx.Done(), s.startsIn)
	for {
		select {
		case <-ctx.Done():
			return nil
		case m := <-requests:
			switch {
			case rawjson.Int(m.Params, "arguments", "seconds") < 0:
				return errors.New("it crashed")
			case m.ID == nil || s.concurrent && m.Method == "ping":
			case s.concurrent:
				go answer(ctx, m, out)
			default:
				answer(ctx, m, out)
			}
		}
	}
}

func answer(ctx context.Context, m wire.Message, out io.Writer) {
	result := map[string]string{
		"initialize": `{"protocolVersion":"2025-11-25","capabilities":{}}`,
		"tools/list": `{"tools":[{"name":"a"},{"name":"b"}]}`,
		"tools/call": "{}",
		"ping":       "{}",
	}[m.Method]
	reply := wire.Message{ID: m.ID, Result: []byte(result)}
	if result == "" {
		reply = wire.Message{ID: m.ID, Error: []byte(`{"code":-32601,"message":"Method not found"}`)}
	}
	if !bounded.Wait(ctx.Done(), time.Duration(rawjson.Int(m.Params, "arguments", "seconds"))*time.Second) {
		_, _ = out.Write(reply.Bytes())
	}
}

// inFakeTime runs check, whose join gives a share in server.
func inFakeTime(t *testing.T, server *serial, check func(t *testing.T, join func(Config) *Server)) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(Options{})
		defer pool.Close()
		check(t, func(cfg Config) *Server {
			cfg.Name, cfg.Serve = "s", server.serve
			return pool.Join(cfg, ShareOptions{})
		})
	})
}

// begin starts a call, and returns a function that waits for its error.
func begin(t *testing.T, s *Server, seconds int, call Call) func() error {
	call.Tool, call.Arguments = &Tool{Name: "a"}, fmt.Appendf(nil, `{"seconds":%d}`, seconds)
	done := make(chan error, 1)
	go func() {
		_, err := s.Call(t.Context(), call)
		done <- err
	}()
	synctest.Wait()
	return func() error { return <-done }
}

var (
	read          = Call{ReadOnly: true}
	impatientRead = Call{ReadOnly: true, Timeout: time.Second}
)

func inPhase(t *testing.T, s *Server, want phase, state State) {
	t.Helper()
	synctest.Wait()
	if got, status := s.sup.currentPhase(), s.Status(); got != want || status.State != state {
		t.Errorf("got phase %d and %+v, want phase %d and the state %s", got, status, want, state)
	}
}

func TestPhases(t *testing.T) {
	server := &serial{startsIn: time.Second / 2}
	inFakeTime(t, server, func(t *testing.T, join func(Config) *Server) {
		s := join(Config{})
		inPhase(t, s, idle, Idle)
		s.Start()
		inPhase(t, s, starting, Starting)
		pass(time.Second)
		inPhase(t, s, up, Ready)

		testkit.Fails(t, begin(t, s, -1, read)(), "state may be gone")
		inPhase(t, s, down, Failed)
		s.Start()
		inPhase(t, s, restarting, Starting)
		s.Restart() // in the middle of a start
		testkit.Equal(t, begin(t, s, 0, read)(), nil)

		testkit.Fails(t, begin(t, s, 1000, impatientRead)(), "timed out")
		inPhase(t, s, suspect, Ready)
		held := begin(t, s, 0, read)
		pass(pingWait)
		inPhase(t, s, restarting, Starting)
		testkit.Equal(t, held(), nil)

		pass(29 * time.Minute)
		inPhase(t, s, up, Ready)
		pass(time.Minute)
		inPhase(t, s, idle, Idle)

		testkit.Equal(t, begin(t, s, 0, Call{})(), nil)
		pass(24 * time.Hour)
		inPhase(t, s, up, Ready) // as it has written
	})
}

func TestFailedStartsBackOffUpToHalfAMinute(t *testing.T) {
	server := new(serial)
	server.broken.Store(true)
	inFakeTime(t, server, func(t *testing.T, join func(Config) *Server) {
		s := join(Config{})
		for range 600 {
			_, err := s.Ready(t.Context())
			testkit.Fails(t, err, "it ended", "it is broken")
			pass(time.Second)
		}
		if restarts := s.Status().Restarts; restarts < 20 || restarts > 30 {
			t.Errorf("it was started again %d times in ten minutes, want 20 to 30", restarts)
		}
		inPhase(t, s, down, Failed)
		server.broken.Store(false)
		pass(30 * time.Second)
		testkit.Must(s.Ready(t.Context()))
	})
}

func TestEachWaitsForAStartAsLongAsItsOwnLimit(t *testing.T) {
	server := &serial{startsIn: 20 * time.Second}
	inFakeTime(t, server, func(t *testing.T, join func(Config) *Server) {
		began := time.Now()
		hasty := join(Config{StartTimeout: 5 * time.Second})
		hastyCall := begin(t, hasty, 0, read)
		pass(4 * time.Second)
		patientCall := begin(t, join(Config{StartTimeout: time.Minute}), 0, read)
		testkit.Fails(t, hastyCall(), "not run", "after 5s", "startTimeout")
		testkit.Equal(t, time.Since(began).Truncate(time.Second), 5*time.Second)
		inPhase(t, hasty, starting, Failed)
		testkit.Equal(t, patientCall(), nil)
		testkit.Equal(t, server.starts.Load(), 1)
	})
}

func TestAStartThatFailedForSmallLimitsCostsOthersNothing(t *testing.T) {
	inFakeTime(t, new(serial), func(t *testing.T, join func(Config) *Server) {
		small := join(Config{MaxTools: 1})
		for range 10 {
			pass(time.Minute)
			testkit.Fails(t, begin(t, small, 0, read)(), "limit of 1 tools")
		}
		other := join(Config{})
		inPhase(t, other, idle, Idle)
		testkit.Equal(t, begin(t, other, 0, read)(), nil)
		testkit.Fails(t, begin(t, small, 0, read)(), "not run", "limit of 1 tools")
		inPhase(t, small, up, Failed)
	})
}

func TestEachCallHasItsOwnTimeout(t *testing.T) {
	inFakeTime(t, new(serial), func(t *testing.T, join func(Config) *Server) {
		hasty, patient := join(Config{Timeout: time.Second}), join(Config{Timeout: time.Hour})
		testkit.Fails(t, begin(t, hasty, 2, read)(), "timed out after 1s")
		testkit.Equal(t, begin(t, patient, 3000, read)(), nil)
	})
}

func TestAServerIsNotHungWhileACallIsWithinItsLimit(t *testing.T) {
	server := new(serial)
	inFakeTime(t, server, func(t *testing.T, join func(Config) *Server) {
		s := join(Config{})
		long := begin(t, s, 50, read)
		testkit.Fails(t, begin(t, s, 0, impatientRead)(), "timed out")
		pass(10 * time.Second)
		later := begin(t, s, 0, read)
		testkit.Equal(t, long(), nil)
		testkit.Equal(t, later(), nil)
		pass(time.Minute)
		inPhase(t, s, up, Ready)
		testkit.Equal(t, server.starts.Load(), 1)
	})
}

func TestATimeoutHoldsUpNoOneBesideARunningCall(t *testing.T) {
	inFakeTime(t, &serial{concurrent: true}, func(t *testing.T, join func(Config) *Server) {
		s := join(Config{})
		long := begin(t, s, 50, read)
		testkit.Fails(t, begin(t, s, 1000, impatientRead)(), "timed out")
		asked := time.Now()
		testkit.Equal(t, begin(t, s, 0, read)(), nil)
		testkit.Equal(t, time.Since(asked), 0)
		testkit.Equal(t, long(), nil)
	})
}

func TestCallsThatKeepComingDoNotKeepAHungServer(t *testing.T) {
	server := new(serial)
	inFakeTime(t, server, func(t *testing.T, join func(Config) *Server) {
		s := join(Config{})
		begin(t, s, 100_000, read)
		for range 20 {
			pass(10 * time.Second)
			begin(t, s, 0, read)
		}
		testkit.Equal(t, begin(t, s, 0, read)(), nil)
		testkit.Equal(t, server.starts.Load(), 2)
	})
}

// A stuckStore does not return for one server, as a system call on a hung mount does not.
type stuckStore struct{ freed chan struct{} }

func (s stuckStore) Load(server, _ string) (SavedListing, error) {
	if server == "stuck" {
		<-s.freed
	}
	return SavedListing{}, nil
}

func (stuckStore) Save(string, string, SavedListing) error { return nil }
func (stuckStore) Delete(string, string)                   {}

func TestAStartThatIsStuckHoldsUpNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := stuckStore{freed: make(chan struct{})}
		defer close(store.freed)
		pool := NewPool(Options{Listings: store})
		stuck := pool.Join(Config{Name: "stuck", Command: "/no/such/program"}, ShareOptions{})
		testkit.Fails(t, begin(t, stuck, 0, read)(), "not run", "startTimeout")

		other := pool.Join(Config{Name: "other", Serve: new(serial).serve}, ShareOptions{})
		testkit.Equal(t, begin(t, other, 0, read)(), nil)
		testkit.Equal(t, len(pool.Processes()), 0)
		began := time.Now()
		pool.Close()
		<-stuck.Done()
		testkit.Equal(t, time.Since(began), stuckAfter)
	})
}
