package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// ErrTimeout is in the chain of every error that a time limit caused.
var ErrTimeout = errors.New("timed out")

// Limits are one caller's, or the largest of several callers'.
type Limits struct {
	StartTimeout time.Duration
	Timeout      time.Duration // for a request without a sign of life
	MaxTimeout   time.Duration // for a call with such signs
	MaxMessage   int           // bytes of a result, or of a whole list
	MaxTools     int           // entries of a list
}

// Max returns the larger of each limit.
func (l Limits) Max(other Limits) Limits {
	return Limits{
		StartTimeout: max(l.StartTimeout, other.StartTimeout),
		Timeout:      max(l.Timeout, other.Timeout),
		MaxTimeout:   max(l.MaxTimeout, other.MaxTimeout),
		MaxMessage:   max(l.MaxMessage, other.MaxMessage),
		MaxTools:     max(l.MaxTools, other.MaxTools),
	}
}

// CheckListing says which limit a listing is over, if any.
func (l Limits) CheckListing(listing *Listing) error {
	if err := l.checkList("tools", listing.entries, listing.size); err != nil {
		return listingFailed(err)
	}
	return nil
}

// CheckItems says which limit a list is over, if any.
func (l Limits) CheckItems(kind Kind, items []json.RawMessage) error {
	return l.checkList(kinds[kind].key, len(items), Size(items))
}

func (l Limits) checkList(key string, entries, size int) error {
	switch {
	case entries > l.MaxTools:
		return fmt.Errorf("it has more than the limit of %d %s (limits.tools)", l.MaxTools, key)
	case size > l.MaxMessage:
		return l.listTooLong()
	}
	return nil
}

func (l Limits) listTooLong() error {
	return fmt.Errorf("its list is longer than the limit of %d bytes (limits.messageBytes)", l.MaxMessage)
}

// Size returns the bytes of a list's entries.
func Size(entries []json.RawMessage) int {
	size := 0
	for _, entry := range entries {
		size += len(entry)
	}
	return size
}

// readLimit bounds what a connection keeps of one message. It has room for the message
// around a result, so whether a result is within a caller's limit does not depend on who else is there.
func readLimit(owner Owner) func() int {
	const envelope = 4 << 10
	return func() int { return min(owner.Limits().MaxMessage, math.MaxInt-envelope) + envelope }
}

func tooLong(err error) bool {
	_, is := errors.AsType[*wire.TooLongError](err)
	return is
}

// WithinTimeout bounds a request that is no call.
func (l Limits) WithinTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, l.Timeout, l.timedOut())
}

func (l Limits) timedOut() error {
	return fmt.Errorf(`%w after %v (the server's "timeout", or else limits.timeout)`, ErrTimeout, l.Timeout)
}

// StartTimedOut is the error of a start that has had its time.
func (l Limits) StartTimedOut() error {
	return fmt.Errorf(`it %w after %v without answering; check its command or URL, or raise "startTimeout"`,
		ErrTimeout, l.StartTimeout)
}

// A TimeLimit bounds one call, from its wait in the queue to its answer.
type TimeLimit struct {
	Patience time.Duration // without a sign of life
	Deadline time.Time     // whatever the signs

	whole   time.Duration // which ends at Deadline
	callers bool          // the call gave it, in place of the server's
	patient bool          // silence does not end the call while its caller waits
}

// ForCall starts the time of a call.
func (l Limits) ForCall(call *Call) TimeLimit {
	limit := TimeLimit{Patience: l.Timeout, whole: max(l.MaxTimeout, l.Timeout)}
	if call.Timeout > 0 {
		limit = TimeLimit{Patience: call.Timeout, whole: call.Timeout, callers: true}
	} else if call.Patient {
		limit = TimeLimit{Patience: l.Timeout, whole: l.MaxTimeout, patient: true}
	}
	limit.Deadline = time.Now().Add(limit.whole - call.Spent)
	return limit
}

// Left returns the time that remains to a call whose last sign of life was at sign.
func (l *TimeLimit) Left(sign time.Time) time.Duration {
	if l.patient {
		return time.Until(l.Deadline)
	}
	return min(l.Patience-time.Since(sign), time.Until(l.Deadline))
}

// Exceeded names the setting that has run out.
func (l *TimeLimit) Exceeded() error {
	switch {
	case l.callers:
		return fmt.Errorf("%w after %v (the call's timeout)", ErrTimeout, l.whole)
	case l.patient, l.whole > l.Patience && !time.Now().Before(l.Deadline):
		return fmt.Errorf(`%w after %v (the server's "maxTimeout")`, ErrTimeout, l.whole)
	}
	return Limits{Timeout: l.Patience}.timedOut()
}
