package gate

import (
	"errors"
	"fmt"
	"sync/atomic"
)

var errStopped = errors.New("the user declined a call and stopped the work")

// stoppedFor is why a script ended, with the person's reason if one was given.
func stoppedFor(reason string) error {
	if reason == "" {
		return errStopped
	}
	return fmt.Errorf("%w: %s", errStopped, reason)
}

// A stopSignal is raised when a person answers an approval with "no, and stop".
type stopSignal struct {
	raised atomic.Bool
	then   func(reason string) // if set, passes the stop on
}

func (s *stopSignal) raise(reason string) {
	s.raised.Store(true)
	if s.then != nil {
		s.then(reason)
	}
}

// Stopped reports whether a person has stopped the session's work. No call of it starts after that.
func (s *Session) Stopped() bool { return s.stop.raised.Load() }

// checkStopped voids the call if its session was stopped.
func (k *call) checkStopped() error {
	if !k.session.Stopped() {
		return nil
	}
	k.voided = true
	return errStopped
}
