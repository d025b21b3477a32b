package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/panics"
	"github.com/mcpbridge/mcpbridge/internal/work"
)

// A Composer is a built-in source whose calls make other calls, as a script does.
// Its own call needs no approval, since each of those passes the gate. It counts as a write.
type Composer interface {
	Compose(ctx context.Context, call tool.Call, inner *Inner) (json.RawMessage, error)
}

// Inner is the way for a call to make calls. They keep the order of a [Batch]. Its methods are for one goroutine.
type Inner struct {
	// Authority is that of the inner calls.
	Authority tool.Authority

	gate    *Gate
	piece   *work.Piece
	session *Session
	batch   *Batch
	count   int

	mu      sync.Mutex
	endings []CallResult // without their results
}

// compose runs a call of a Composer. The calls in it count as a model's, even if a user
// ordered the outer call, unless the session has OwnScript.
func (k *call) compose(ctx context.Context, composer Composer, call tool.Call) (json.RawMessage, error) {
	outer := k.session
	authority := outer.Authority
	authority.Parent = k.record.ID
	if authority.Origin == tool.User && !outer.OwnScript {
		authority.Origin = tool.Model
		authority.OfferedAll = true
	}
	if limit := outer.Caller.Timeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("it timed out after %v", limit))
		defer cancel()
	}
	session := &Session{
		Caller:       outer.Caller,
		Authority:    authority,
		Conversation: outer.Conversation,
		Grants:       outer.Grants,
		Instances:    cmp.Or(outer.Instances, NewInstances(nil, nil)),
		Remedy:       outer.Remedy,
	}
	inner := &Inner{Authority: authority, gate: k.gate, piece: k.piece, session: session, batch: k.gate.NewBatch(ctx, session)}
	inner.batch.Commit()
	defer func() {
		inner.Finish()
		k.inner = inner.endings
	}()
	// A stop ends the script, which could catch the error, and lets the calls under way finish.
	composing, end := context.WithCancelCause(ctx)
	defer end(nil)
	session.stop.then = func(reason string) {
		outer.stop.raise(reason)
		end(stoppedFor(reason))
	}
	return composer.Compose(composing, call, inner)
}

// Add queues a call as [Batch.Add] does, and gives it an id.
func (in *Inner) Add(request Request, done func(CallResult)) {
	in.count++
	request.ID = fmt.Sprintf("%s.%d", in.Authority.Parent, in.count)
	in.batch.Add(request, func(ending CallResult) {
		kept := ending
		kept.Result = nil
		if kept.Record.Server != Reserved { // whose arguments say where its result comes from
			kept.Record.Arguments = nil
		}
		in.mu.Lock()
		in.endings = append(in.endings, kept)
		in.mu.Unlock()
		bug := panics.Catch(&in.gate.opts.Log, func() error {
			done(ending)
			return nil
		})
		if bug != nil {
			in.batch.Void(bug)
		}
	})
}

// Queued shows the outer call as waiting for its turn, until the returned function is called.
func (in *Inner) Queued() (over func()) {
	in.piece.Enter(work.Queued)
	return func() { in.piece.Enter(work.Running) }
}

var errLeftBehind = errors.New("the script had ended")

// Finish returns when the calls that have started have ended. The others do not start.
func (in *Inner) Finish() {
	in.batch.Halt(errLeftBehind)
	in.batch.Wait()
}

// Restarted returns, after Finish, the servers that a call has found without their earlier state.
// The result must name them, since the error that said so may have been caught.
func (in *Inner) Restarted() []string {
	var servers []string
	for _, ending := range in.endings {
		server := ending.Record.Server
		if in.session.Instances.isTold(server) && !slices.Contains(servers, server) {
			servers = append(servers, server)
		}
	}
	return servers
}
