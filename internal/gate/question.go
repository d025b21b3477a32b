package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/panics"
	"github.com/mcpbridge/mcpbridge/internal/work"
)

// Waiting says which calls wait for an answer from elsewhere, and how long any question stays open.
type Waiting struct {
	// ByProfile says it for each profile. "" is for callers without one.
	ByProfile map[string]bool
	Limit     time.Duration
}

// DefaultApprovalLimit is limits.approval where that is not set.
const DefaultApprovalLimit = 10 * time.Minute

var (
	errNoOneToAsk = errors.New("there is no one to ask")
	errExpired    = errors.New("no one answered")
)

// A reply is from one of those who are asked. It has no Choice and no error if that one leaves it to the others.
type reply struct {
	tool.Answer
	err error
}

// An asker puts a question to someone, until ctx ends.
type asker func(context.Context, tool.Approval) reply

// waits reports whether the call is to wait for an answer from elsewhere.
func (k *call) waits() bool {
	return k.session.Caller.Wait || k.rules.Waiting.ByProfile[k.session.Caller.Profile]
}

// ask puts the question to the caller, the hooks and the daemon's table at once, and returns the first answer.
func (k *call) ask(ctx context.Context) (tool.Answer, error) {
	c := k.session.Caller
	askers := k.askers()
	waits := k.waits() && k.gate.opts.Answerable
	if askers == nil && !waits {
		return tool.Answer{}, errNoOneToAsk
	}
	limit := cmp.Or(k.rules.Waiting.Limit, DefaultApprovalLimit)
	if c.Approve == nil { // a way in has its own clock, and a Go program none
		var stop context.CancelFunc
		ctx, stop = AwaitingAnswer(ctx, limit)
		defer stop()
	}
	ctx, withdraw := context.WithCancel(ctx)
	var asking sync.WaitGroup
	defer asking.Wait()
	defer withdraw()

	question := k.piece.Ask(k.question(), time.Now().Add(limit))
	defer k.piece.Enter(work.Checking)
	replies := make(chan reply, len(askers))
	for _, ask := range askers {
		asking.Go(func() { replies <- ask(ctx, question.Approval) })
	}
	if waits && c.Approve == nil {
		k.gate.opts.Log.Info().Str("tool", question.Tool).Str("id", question.ID).Msg("waits for approval")
		c.Notify(fmt.Sprintf("%s waits up to %v for `mcpbridge approve %s`; `mcpbridge approvals` shows the call",
			question.Tool, limit, question.ID))
	}
	first := reply{err: errNoOneToAsk}
	for left := len(askers); left > 0 || waits; left-- {
		var next reply
		select {
		case next = <-replies:
		case answer := <-question.Answered:
			return answer, nil
		case <-ctx.Done():
			next.err = context.Cause(ctx)
		}
		if next != (reply{}) {
			first = next
			break
		}
	}
	if !question.Close() {
		return <-question.Answered, nil
	}
	return first.Answer, first.err
}

func (k *call) askers() (askers []asker) {
	c := k.session.Caller
	if c.Approve != nil {
		askers = append(askers, func(ctx context.Context, question tool.Approval) (r reply) {
			r.err = panics.Catch(&k.gate.opts.Log, func() (err error) {
				r.Answer, err = c.Approve(ctx, question)
				return err
			})
			r.Choice = cmp.Or(r.Choice, tool.No)
			return r
		})
	}
	for _, entry := range k.rules.Hooks {
		if hook, listens := entry.For(c).(tool.ApprovalHook); listens {
			askers = append(askers, func(ctx context.Context, question tool.Approval) reply {
				return k.askHook(ctx, hook, question)
			})
		}
	}
	return askers
}

// askHook takes no lasting yes from a hook, and none for a tool that wants a person.
func (k *call) askHook(ctx context.Context, hook tool.ApprovalHook, question tool.Approval) reply {
	var answer tool.Answer
	err := panics.Catch(&k.gate.opts.Log, func() (err error) {
		answer, err = hook.Asked(ctx, question)
		return err
	})
	if err != nil && ctx.Err() == nil {
		k.gate.opts.Log.Warn().Err(err).Msg("a hook was not told of a question")
		k.gate.ignoringPanic(func() { k.session.Caller.Notify("a hook failed, and the question stays open: " + err.Error()) })
	}
	counts := slices.Contains([]tool.Choice{tool.No, tool.Stop}, answer.Choice) ||
		answer.Choice == tool.Once && !k.subject.judged.WantsPerson()
	if err != nil || !counts {
		return reply{}
	}
	return reply{Answer: answer}
}

// AwaitingAnswer bounds the wait for a person's answer by limit, which is the config's limits.approval.
func AwaitingAnswer(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w within %v (limits.approval)", errExpired, limit))
}
