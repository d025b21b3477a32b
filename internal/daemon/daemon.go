// Package daemon runs one pool of servers for a state directory, and a scope
// for each set of config files that commands bring to it.
//
// [Serve] runs a daemon, and [Embed] runs one inside a command. Commands reach a
// scope with [Connect], which starts the daemon if need be.
package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/httpapi"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/socket"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/work"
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
	// Provider is the endpoint's, in place of the config's.
	Provider string
	// Console gets a copy of its scope's log.
	Console io.Writer
}

// A Daemon is a running bridge. It implements [control.Daemon].
type Daemon struct {
	opts    Options
	folder  socket.Folder
	pool    *mcpclient.Pool
	runs    router.Runs
	work    work.Table
	calls   *store.CallLog
	control *control.Service
	metrics *httpapi.Metrics // nil without an endpoint
	address string           // of the endpoint
	token   string           // likewise
	// socketKey goes into the names of sockets that have a caller's values.
	socketKey func() string

	// life ends all work. Before that, winding ends the taking of new work.
	life     context.Context
	stop     context.CancelCauseFunc
	winding  context.Context
	windDown context.CancelFunc

	opening singleflight.Group // by socket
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
	d.control = &control.Service{Daemon: d, State: opts.State, Work: &d.work}
	d.socketKey = sync.OnceValue(func() string {
		key, _ := opts.State.SocketKey() // if it cannot be stored, the names last as long as this daemon
		return cmp.Or(key, rand.Text())
	})
	d.pool = mcpclient.NewPool(mcpclient.Options{
		Log:          newLogger(io.Discard), // each scope gives the writer
		SignIns:      opts.State.SignIns(),
		Listings:     opts.State.Listings(),
		Protected:    d.protected,
		Turns:        opts.State.Path("turns"),
		Installs:     opts.State.Path("installs"),
		MaxProcesses: d.maxProcesses,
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
	if err := d.add(s); err != nil {
		d.Close()
		return nil, nil, err
	}
	ours, theirs := net.Pipe()
	s.attach(theirs, newEntrance("", environ.Bare()))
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

// maxProcesses is the highest limits.servers of any scope, so that none can lower another's.
func (d *Daemon) maxProcesses() (most int) {
	const usual = 32
	for _, s := range d.openScopes() {
		most = max(most, cmp.Or(s.Limits().Servers, usual))
	}
	return cmp.Or(most, usual)
}

// Close cancels all work, and returns once the daemon's children are gone. Its scopes' sockets stay locked.
func (d *Daemon) Close() {
	d.mu.Lock()
	d.stop(errStopping)
	d.mu.Unlock()
	for _, s := range d.openScopes() {
		d.closing.Go(s.close)
	}
	d.closing.Wait()
	d.pool.Close()
	d.calls.Close()
}
