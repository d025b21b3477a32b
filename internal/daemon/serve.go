package daemon

import (
	"context"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/httpapi"
	"github.com/mcpbridge/mcpbridge/internal/socket"
)

// A server is a Daemon with its ways in.
type server struct {
	*Daemon
	commands *controlListener  // nil for a private daemon
	endpoint *httpapi.Endpoint // nil if it is off
}

// Serve runs a daemon until it is stopped or its last scope closes, and calls
// ready once it takes connections. The end of ctx lets the work in flight finish
// first. A service takes over from a daemon that a command started.
func Serve(ctx context.Context, opts Options, ready func(address string)) error {
	sv, inherited, err := startOrTakeOver(ctx, opts)
	if err != nil {
		return err
	}
	defer sv.release()
	keepCrashes(opts.State)
	go trimMemory(sv.life)
	go opts.State.Listings().DeleteExpired()
	isOurs := func(opening control.Opening) bool { return sv.socketOf(opening) == sv.socketOf(opts.First) }
	bounded.Each(inherited, othersPatience, func(opening control.Opening) {
		if !opts.Private || isOurs(opening) {
			sv.takeOver(opening)
		}
	})
	ready(sv.address)
	err = sv.watch(ctx)
	sv.drain()
	return err
}

// start fails with [socket.ErrTaken] if another daemon is in the way.
func start(opts Options, folder socket.Folder) (_ *server, err error) {
	sv := new(server)
	if !opts.Private {
		if sv.commands, err = listenForControl(opts.State, folder.Control()); err != nil {
			return nil, err
		}
	}
	sv.Daemon = newDaemon(opts)
	sv.folder = folder
	if err := sv.openFirst(); err != nil {
		sv.release()
		return nil, err
	}
	if sv.commands != nil {
		sv.commands.accept(sv.life, sv.serveControl)
	}
	return sv, nil
}

func (sv *server) openFirst() error {
	first, err := sv.open(sv.opts.First)
	if err != nil || sv.opts.Service == nil {
		return err
	}
	first.router.StartUnlisted(new(tool.Caller))
	if sv.opts.Service.Listen != "" {
		sv.endpoint, err = sv.listenHTTP(first)
	}
	return err
}

func (sv *server) serveControl(ctx context.Context, conn net.Conn) {
	sv.control.Serve(ctx, conn, nil, nil)
}

// watch looks after the sockets and scopes until the daemon is to end.
func (sv *server) watch(ctx context.Context) error {
	tick := time.NewTicker(500 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-sv.winding.Done():
			return nil
		case <-tick.C:
		}
		if err := sv.relisten(); err != nil {
			return err
		}
		for _, s := range sv.openScopes() {
			sv.tend(s)
		}
	}
}

func (sv *server) relisten() error {
	if sv.commands == nil {
		return nil
	}
	remade, err := sv.commands.relisten()
	if remade {
		sv.commands.accept(sv.life, sv.serveControl)
	}
	return err
}

// tend closes a scope that is idle or has lost its socket, and keeps any other up to date.
func (sv *server) tend(s *scope) {
	idle, wasHidden := s.hideIfIdle()
	if wasHidden {
		sv.closeScope(s, gracefully)
	}
	if idle {
		return
	}
	if err := s.relistenAll(); err != nil {
		s.log.Warn().Err(err).Msg("the socket was deleted, and cannot be made again")
		sv.closeScope(s, gracefully)
		return
	}
	s.refreshInBackground()
}

// drain takes no new work, and waits for that in flight unless the daemon was told to stop or is signalled again.
func (sv *server) drain() {
	sv.mu.Lock()
	sv.end(gracefully)
	sv.mu.Unlock()
	sv.work.EndQuestions() // no answer can come in from here on
	ctx, stop := signal.NotifyContext(sv.life, os.Interrupt, syscall.SIGTERM)
	defer stop()
	if sv.commands != nil {
		sv.commands.listener.Close()
	}
	var draining sync.WaitGroup
	var longest time.Duration
	for _, s := range sv.openScopes() {
		s.stopListening()
		longest = max(longest, s.drainLimit())
		draining.Go(func() { s.drain(ctx) })
	}
	if sv.endpoint != nil {
		ctx, cancel := context.WithTimeout(ctx, longest)
		defer cancel()
		sv.endpoint.Shutdown(ctx)
	}
	draining.Wait()
}

// release ends everything, and gives up the locks last, since commands wait on those.
func (sv *server) release() {
	sv.Close()
	if sv.commands != nil {
		sv.commands.listener.Close()
		sv.commands.sessions.Wait()
	}
	for _, s := range sv.openScopes() {
		s.unlock()
	}
	if sv.commands != nil { // `stop --all` waits for this one
		sv.commands.release()
	}
}
