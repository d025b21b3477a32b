package daemon

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/httpapi"
	"github.com/mcpbridge/mcpbridge/internal/socket"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// Serve runs a daemon until it is stopped, and calls ready once it takes
// connections. The end of ctx lets the work in flight finish first.
func Serve(ctx context.Context, opts Options, ready func(address string)) error {
	listener, err := socket.Listen(opts.Socket)
	if err != nil {
		return err
	}
	defer func() { listener.Unlock() }()
	d, err := Open(opts)
	if err != nil {
		listener.Close()
		return err
	}
	defer d.Close()
	var accepting sync.WaitGroup
	defer accepting.Wait()
	defer func() { listener.Close() }()
	endpoint, err := d.listenHTTP()
	if err != nil {
		return err
	}
	d.keepCrashes()
	accept := func(from *socket.Listener) {
		accepting.Go(func() {
			for conn, err := from.Accept(); err == nil; conn, err = from.Accept() {
				d.Attach(conn)
			}
		})
	}
	accept(listener)
	ready(d.address)
	go trimMemory(d.life)
	for tick := time.NewTicker(500 * time.Millisecond); ctx.Err() == nil && d.life.Err() == nil && !d.idle(); {
		select {
		case <-ctx.Done():
		case <-d.life.Done():
		case <-tick.C:
			d.refreshWhenSettled()
			if listener.Intact() {
				continue
			}
			listener.Close()
			listener.Unlock()
			again, err := socket.Listen(opts.Socket)
			if err != nil {
				d.log.Warn().Err(err).Msg("the socket was deleted, and cannot be made again")
				d.drain(endpoint)
				return err
			}
			listener = again
			accept(listener)
		}
	}
	listener.Close()
	d.drain(endpoint)
	return nil
}

// refreshWhenSettled leaves alone a file that may still be half written.
func (d *Daemon) refreshWhenSettled() {
	for _, s := range d.current.Load().stamps {
		if now := stampOf(s.path); now != s && time.Since(time.Unix(now.changed.Unix())) > 100*time.Millisecond {
			d.Refresh(nil)
			return
		}
	}
}

func (d *Daemon) idle() bool {
	return d.opts.OnDemand && d.open.Load() == 0 &&
		(d.obsolete.Load() || time.Since(time.Unix(0, d.lastActive.Load())) > d.Limits().Idle.Or(30*time.Minute))
}

// drain waits for the requests in flight, unless the daemon was told to stop or is signalled again.
func (d *Daemon) drain(endpoint *httpapi.Endpoint) {
	ctx, cancel := context.WithTimeout(d.life, d.Limits().Drain.Or(30*time.Second))
	defer cancel()
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	if endpoint != nil {
		endpoint.Shutdown(ctx)
	}
	for ctx.Err() == nil && d.service.Busy() {
		time.Sleep(10 * time.Millisecond)
	}
}

func (d *Daemon) listenHTTP() (endpoint *httpapi.Endpoint, err error) {
	if d.opts.Listen == "" {
		return nil, nil
	}
	token, err := Token(d.opts.State)
	if err != nil {
		return nil, err
	}
	settings := d.current.Load().HTTP
	endpoint, err = httpapi.Listen(d.opts.Listen, httpapi.Options{
		Router: d.router, Refresh: func() { d.Refresh(nil) }, Metrics: d.metrics, Log: d.log, Token: token, Credentials: Credentials(),
		AllowRemote: settings.AllowRemote, Hosts: settings.Hosts, MaxRuns: cmp.Or(settings.MaxRuns, 1024),
	})
	if err == nil {
		d.address = endpoint.Address()
	}
	return endpoint, err
}

// Token returns the endpoint's token.
func Token(state store.Dir) (string, error) {
	if token := strings.TrimSpace(os.Getenv("MCPBRIDGE_TOKEN")); token != "" {
		return token, nil
	}
	return state.Token()
}

// keepCrashes puts a panic beside the log, as a daemon on demand has no stderr.
func (d *Daemon) keepCrashes() {
	if file, err := os.OpenFile(LogPath(d.opts.State, d.opts.Socket)+".crash", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_ = debug.SetCrashOutput(file, debug.CrashOptions{})
		_ = file.Close()
	}
}
