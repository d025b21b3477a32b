package mcpclient

import (
	"context"
	"errors"
	"time"
)

// connect returns a negotiated connection.
func (s *supervisor) connect(ctx context.Context, cfg Config) (*conn, error) {
	if cfg.URL != "" {
		return s.connectHTTP(ctx, cfg)
	}
	legacy := s.handshakeOnly.Load()
	c, err := s.attempt(cfg, func(c *conn) error { return c.connectStdio(ctx, legacy) })
	if _, died := errors.AsType[diedError](err); died && !legacy && ctx.Err() == nil {
		// Some servers exit on a method that they do not know.
		c, err = s.attempt(cfg, func(c *conn) error { return c.connectStdio(ctx, true) })
	}
	// Others hang on it, so a start that timed out is tried the other way next time.
	s.handshakeOnly.Store(err == nil && !c.modern() || errors.Is(err, ErrTimeout) && !legacy)
	return c, err
}

// attempt runs setUp on a new conn, which it disposes of on failure.
func (s *supervisor) attempt(cfg Config, setUp func(*conn) error) (*conn, error) {
	c := s.newConn(cfg)
	err := setUp(c)
	s.mu.Lock()
	s.latest = c
	s.mu.Unlock()
	if err != nil {
		s.work.Go(c.close)
		return nil, c.withStraySince(time.Time{}, err)
	}
	return c, nil
}

// A diedError is a process that ended while it was being greeted.
type diedError struct{ error }

func (c *conn) connectStdio(ctx context.Context, legacy bool) error {
	p, err := c.startProcess()
	if err != nil {
		return err
	}
	c.stdio = newStdio(c, p)
	c.transport = c.stdio
	c.kind = "stdio"
	err = c.greetStdio(ctx, legacy)
	if err != nil && c.life.Err() != nil {
		return diedError{c.failure()}
	}
	return err
}

// greetStdio probes briefly, for the sake of servers that ignore the probe. A
// slow starter that then refuses the handshake is up by now, and is probed again.
func (c *conn) greetStdio(ctx context.Context, legacy bool) error {
	probeErr := errProbeTimedOut
	if !legacy {
		probeErr = c.probe(ctx, time.Second)
	}
	if probeErr == nil {
		return nil
	}
	err := withPlainer(handshakeAfter(probeErr), func(h handshake) error { return c.shakeHands(ctx, h) })
	if err != nil && errors.Is(probeErr, errProbeTimedOut) && ctx.Err() == nil {
		probeErr = c.probe(ctx, 5*time.Second)
	}
	if probeErr == nil {
		return nil
	}
	return withProbe(err, probeErr)
}
