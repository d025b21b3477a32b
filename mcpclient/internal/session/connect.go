package session

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// A Dialer makes one connection, in as many tries as that takes.
type Dialer struct {
	Config Config
	Owner  Owner
	Output *Output
	// HandshakeOnly spares a stdio server the probe for 2026-07-28. Dial leaves in it what is best for the next start.
	HandshakeOnly *atomic.Bool

	closing sync.WaitGroup
}

// Wait returns when the processes of the tries that failed are gone.
func (d *Dialer) Wait() { d.closing.Wait() }

// Dial returns a negotiated connection, which must be closed.
func (d *Dialer) Dial(ctx context.Context) (*Conn, error) {
	if d.Config.Web != nil {
		return d.connectHTTP(ctx)
	}
	legacy := d.HandshakeOnly.Load()
	c, err := d.attempt(func(c *Conn) error { return c.connectStdio(ctx, d.Config, legacy) })
	if _, died := errors.AsType[diedError](err); died && !legacy && ctx.Err() == nil {
		// Some servers exit on a method that they do not know.
		c, err = d.attempt(func(c *Conn) error { return c.connectStdio(ctx, d.Config, true) })
	}
	// Others hang on it, so a start that timed out is tried the other way next time.
	d.HandshakeOnly.Store(err == nil && !c.Modern() || errors.Is(err, ErrTimeout) && !legacy)
	return c, err
}

// attempt runs setUp on a new conn, which it disposes of on failure.
func (d *Dialer) attempt(setUp func(*Conn) error) (*Conn, error) {
	c := newConn(d.Owner, d.Output)
	c.offer = d.Config.Offer
	if err := setUp(c); err != nil {
		d.closing.Go(c.Close)
		return nil, c.withStraySince(time.Time{}, err)
	}
	return c, nil
}

// A diedError is a process that ended while it was being greeted.
type diedError struct{ error }

func (e diedError) Unwrap() error { return e.error }

func (c *Conn) connectStdio(ctx context.Context, cfg Config, legacy bool) error {
	p, err := c.startProcess(cfg)
	if err != nil {
		return err
	}
	c.stdio = newStdio(c, p)
	c.transport = c.stdio
	c.kind = "stdio"
	err = c.greetStdio(ctx, legacy)
	if err != nil && c.life.Err() != nil {
		return diedError{c.Err()}
	}
	return err
}

// greetStdio probes briefly, for the sake of servers that ignore the probe. A
// slow starter that then refuses the handshake is up by now, and is probed again.
func (c *Conn) greetStdio(ctx context.Context, legacy bool) error {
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
