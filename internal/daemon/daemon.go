// Package daemon runs one pool of servers for a state directory, and a scope
// for each set of config files that commands bring to it.
//
// [Serve] runs a daemon, and [Embed] runs one inside a command. Commands reach a
// scope with [Connect], which starts the daemon if need be.
package daemon

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/httpapi"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/socket"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// Options say what a daemon serves, and where.
type Options struct {
	State store.Dir
	// First is the scope that it opens at its start.
	First control.Opening
	// Private makes that its only scope, and its servers its own.
	Private bool
	// Socket, if set, is a private daemon's socket in place of its scope's usual one.
	Socket string

	// Service is set for a daemon in the foreground, whose first scope never closes by itself.
	Service *Service
}

// Service is what a daemon in the foreground has beside its scope.
type Service struct {
	// Dir is the directory that it was started in.
	Dir string
	// Listen is the HTTP endpoint's address, if it is on.
	Listen string
	// Console gets a copy of its scope's log.
	Console io.Writer
}

// A Daemon is a running bridge. It implements [control.Daemon].
type Daemon struct {
	opts    Options
	folder  socket.Folder
	pool    *mcpclient.Pool
	calls   *store.CallLog
	control *control.Service
	metrics *httpapi.Metrics // nil without an endpoint
	address string           // of the endpoint
	token   string           // likewise

	// life ends all work. Before that, winding ends the taking of new work.
	life     context.Context
	stop     context.CancelCauseFunc
	winding  context.Context
	windDown context.CancelFunc

	opening sync.Mutex // one scope at a time
	closing sync.WaitGroup

	mu     sync.Mutex
	scopes map[string]*scope // by socket
}

var errStopping = errors.New("the daemon is stopping")

func newDaemon(opts Options) *Daemon {
	buildinfo.Build() // now, before an upgrade can replace the file
	d := &Daemon{
		opts:   opts,
		calls:  opts.State.OpenCallLog(),
		scopes: make(map[string]*scope),
	}
	d.life, d.stop = context.WithCancelCause(context.Background())
	d.winding, d.windDown = context.WithCancel(d.life)
	d.control = &control.Service{Daemon: d, State: opts.State}
	d.pool = mcpclient.NewPool(mcpclient.Options{
		Log:       newLogger(io.Discard), // each scope gives the writer
		SignIns:   opts.State.SignIns(),
		Listings:  opts.State.Listings(),
		Protected: d.protected,
		Turns:     opts.State.Path("turns"),
	})
	if opts.Service != nil && opts.Service.Listen != "" {
		d.metrics = httpapi.NewMetrics()
	}
	// The servers of a daemon that was killed may hold what the new ones need.
	proc.RecordIn(groupsFolder(opts.State))
	Sweep(opts.State)
	go d.expireResults()
	return d
}

func groupsFolder(state store.Dir) string { return state.Path("groups") }

// Sweep ends the servers of daemons that were killed.
func Sweep(state store.Dir) { proc.Sweep(groupsFolder(state)) }

// Embed starts a private daemon inside this process, and returns a connection to it.
func Embed(state store.Dir, opening control.Opening) (net.Conn, *Daemon, error) {
	d := newDaemon(Options{State: state, First: opening, Private: true})
	s := d.newScope("", opening)
	if err := d.add(s, opening); err != nil {
		d.Close()
		return nil, nil, err
	}
	ours, theirs := net.Pipe()
	s.attach(theirs)
	return ours, d, nil
}

// openScopes returns the scopes in the order of their sockets.
func (d *Daemon) openScopes() []*scope {
	d.mu.Lock()
	defer d.mu.Unlock()
	var scopes []*scope
	for _, path := range slices.Sorted(maps.Keys(d.scopes)) {
		scopes = append(scopes, d.scopes[path])
	}
	return scopes
}

// Close cancels all work, and returns once the daemon's children are gone. Its scopes' sockets stay locked.
func (d *Daemon) Close() {
	d.mu.Lock()
	d.stop(errStopping)
	d.mu.Unlock()
	d.opening.Lock() // a scope that is being opened sees the end, and goes
	defer d.opening.Unlock()
	for _, s := range d.openScopes() {
		d.closing.Go(s.close)
	}
	d.closing.Wait()
	d.pool.Close()
	d.calls.Close()
}
