// Package daemon wires the bridge to its config, its state and its listeners,
// and decides how long it lives.
package daemon

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/httpapi"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// Options say what a daemon serves, and where.
type Options struct {
	Source config.Source
	State  store.Dir
	// Socket is empty for a private daemon inside a command.
	Socket string
	// Shared is true if callers from any directory find this socket.
	Shared bool
	// OnDemand makes the daemon exit when it has been idle.
	OnDemand bool
	// Listen is the HTTP endpoint's address, if it is on.
	Listen string
	// Console, if set, gets a copy of the log.
	Console io.Writer
}

// A Daemon is a running bridge.
type Daemon struct {
	opts    Options
	began   time.Time
	log     zerolog.Logger
	logFile *store.LogFile
	calls   *store.CallLog
	results *store.Results
	metrics *httpapi.Metrics // nil without an endpoint
	router  *bridge.Router
	service *control.Service
	address string // of the endpoint

	life context.Context
	stop context.CancelCauseFunc

	sessions   sync.WaitGroup
	open       atomic.Int64
	lastActive atomic.Int64 // when a connection last closed, in Unix nanoseconds

	obsolete atomic.Bool // new commands no longer come here

	reloading sync.Mutex
	current   atomic.Pointer[loaded]
}

var errStopping = errors.New("the daemon is stopping")

// LogPath returns the log of the daemon on a socket.
func LogPath(state store.Dir, socket string) string {
	return state.Path("logs", store.Digest([]byte(socket))[:16]+".log")
}

// Open starts a daemon's servers. It takes connections through [Daemon.Attach].
func Open(opts Options) (*Daemon, error) {
	d := &Daemon{opts: opts, began: time.Now(), results: opts.State.Results(), calls: opts.State.OpenCallLog()}
	buildinfo.Build()
	d.life, d.stop = context.WithCancelCause(context.Background())
	d.lastActive.Store(d.began.UnixNano())
	d.openLog()
	routerOpts := bridge.Options{Log: d.log, Record: d.record, Results: d.results, Grants: opts.State.Grants(), SignIns: opts.State.SignIns()}
	if opts.Listen != "" {
		d.metrics = httpapi.NewMetrics()
		routerOpts.Billed = d.metrics.Billed
	}
	// Strays of a daemon that was killed may hold what the new servers need.
	proc.RecordIn(opts.State.Path("groups"))
	proc.Sweep(opts.State.Path("groups"))
	var err error
	if d.router, err = bridge.Open(bridge.Config{}, routerOpts); err != nil {
		return nil, err
	}
	d.current.Store(&loaded{Config: new(config.Config), source: opts.Source})
	d.service = &control.Service{
		Host: d, Router: d.router, State: opts.State, Log: d.log, Dir: opts.Source.Dir, Credentials: Credentials(),
	}
	if err := d.Reload(nil, nil); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Credentials returns this process's key and base URL.
func Credentials() claude.Credentials {
	return claude.Credentials{Key: os.Getenv("ANTHROPIC_API_KEY"), BaseURL: os.Getenv("ANTHROPIC_BASE_URL")}
}

func (d *Daemon) openLog() {
	d.log = zerolog.Nop()
	if d.opts.Socket == "" {
		return
	}
	d.logFile = store.OpenLog(LogPath(d.opts.State, d.opts.Socket), 5, 1)
	var out io.Writer = d.logFile
	if d.opts.Console != nil {
		out = zerolog.MultiLevelWriter(out, d.opts.Console)
	}
	d.log = zerolog.New(out).With().Timestamp().Logger()
	d.log.Info().Int("pid", os.Getpid()).Str("version", buildinfo.Version()).Str("socket", d.opts.Socket).Msg("started")
}

func (d *Daemon) record(r bridge.Record) {
	d.calls.Add(r, d.current.Load().LogArguments)
	if d.metrics != nil {
		d.metrics.Call(r)
	}
}

// Attach serves a connection in the background.
func (d *Daemon) Attach(conn net.Conn) {
	d.open.Add(1)
	d.sessions.Go(func() {
		d.service.Serve(d.life, conn)
		d.lastActive.Store(time.Now().UnixNano())
		d.open.Add(-1)
	})
}

// Shutdown implements [control.Host]. It cancels all work.
func (d *Daemon) Shutdown() { d.stop(errStopping) }

// Close returns once the daemon's work has stopped and its children are gone.
func (d *Daemon) Close() {
	d.Shutdown()
	d.sessions.Wait()
	d.reloading.Lock()
	defer d.reloading.Unlock()
	d.router.Close()
	for _, hook := range d.current.Load().hooks {
		hook.Retire()
	}
	d.calls.Close()
	if d.logFile != nil {
		d.log.Info().Msg("stopped")
		d.logFile.Close()
	}
}
