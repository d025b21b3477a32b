package mcpclient

import (
	"context"
	"fmt"
	"time"
)

// A timeLimit bounds one call, from its wait in the queue to its answer.
type timeLimit struct {
	server   string
	patience time.Duration // without a sign of life
	whole    time.Duration // whatever the signs
	deadline time.Time     // the end of whole
	callers  bool          // the caller gave it, in place of the server's
}

func newTimeLimit(cfg *Config, call *Call) timeLimit {
	limit := timeLimit{server: cfg.Name, patience: cfg.Timeout, whole: max(cfg.MaxTimeout, cfg.Timeout)}
	if call.Timeout > 0 {
		limit = timeLimit{server: cfg.Name, patience: call.Timeout, whole: call.Timeout, callers: true}
	}
	limit.deadline = time.Now().Add(limit.whole - call.Spent)
	return limit
}

// left returns the time that remains to a call whose last sign of life was at sign.
func (l *timeLimit) left(sign time.Time) time.Duration {
	return min(l.patience-time.Since(sign), time.Until(l.deadline))
}

// exceeded names the setting that has run out.
func (l *timeLimit) exceeded() error {
	switch {
	case l.callers:
		return fmt.Errorf("%w after %v (the call's timeout)", ErrTimeout, l.whole)
	case l.whole > l.patience && !time.Now().Before(l.deadline):
		return fmt.Errorf(`%w after %v (the server's "maxTimeout")`, ErrTimeout, l.whole)
	}
	return fmt.Errorf(`%w after %v (the server's "timeout")`, ErrTimeout, l.patience)
}

// withinTimeout bounds a request that is no call by the server's "timeout".
func (c *conn) withinTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := newTimeLimit(&c.cfg, new(Call))
	return context.WithTimeoutCause(ctx, limit.patience, limit.exceeded())
}
