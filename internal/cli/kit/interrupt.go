package kit

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/control"
)

// callUntilInterrupted is [Link.Call] for a request that runs tools. After Ctrl-C it says what
// became of the call, and then dies of that signal, so that a shell's loop ends too.
func (l *Link) callUntilInterrupted(
	ctx context.Context, method string, params control.Params,
) (json.RawMessage, error) {
	if signal.Ignored(os.Interrupt) {
		return l.Call(ctx, method, params)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	result, err := l.Call(ctx, method, params)
	if ctx.Err() == nil {
		return result, err
	}
	stop()
	if _, fromDaemon := errors.AsType[control.RemoteError](err); fromDaemon {
		Hint("mcpbridge: %s", err)
	} else {
		Hint("mcpbridge: interrupted, so the outcome is unknown; `mcpbridge calls` shows what ran")
	}
	_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
	time.Sleep(time.Second) // another thread may be the one to take the signal
	return nil, ErrShown
}
