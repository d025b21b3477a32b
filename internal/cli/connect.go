package cli

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/daemon"
	"github.com/mcpbridge/mcpbridge/internal/socket"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// A link is a command's connection to its daemon.
type link struct {
	app     *app
	conn    *control.Conn
	client  control.Client
	env     map[string]string
	person  *terminal.Person
	private *daemon.Daemon
}

// connect finds the daemon, or starts one if start is true. Otherwise the link may be nil.
func (a *app) connect(ctx context.Context, start bool) (*link, error) {
	source := a.source()
	l := &link{app: a, client: control.Client{Protocol: control.Protocol, Build: buildinfo.Build(), Source: source}}
	// A broken config does not keep a command from a daemon that has a good one.
	cfg, broken := config.Load(source, a.state, config.Environment)
	var conn net.Conn
	var paths socket.Paths
	var err error
	if !a.noDaemon {
		if paths, err = socket.Locate(source, a.state); err == nil {
			conn, err = daemon.Find(paths)
		}
	}
	switch {
	case err != nil || conn != nil:
	case !start:
		return nil, nil
	case broken != nil:
		err = broken
	case a.noDaemon:
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed stdout must not orphan the servers
		conn, l.private, err = daemon.Private(daemon.Options{Source: source, State: a.state})
	default:
		conn, err = daemon.Launch(ctx, source, paths.For(cfg.DirBound))
	}
	if err != nil {
		return nil, err
	}
	callbacks := control.Callbacks{Event: a.screen.Event}
	if l.person = terminal.Find(&a.screen); l.person != nil {
		callbacks.Approve, callbacks.Elicit = l.person.Approve, l.person.Elicit
	}
	l.conn = control.Connect(conn, callbacks)
	if cfg != nil {
		l.env = cfg.Variables()
	} else {
		l.env = config.VariablesIn(source)
	}
	return l, nil
}

func (l *link) call(ctx context.Context, method string, params control.Params) (json.RawMessage, error) {
	common := params.Shared()
	common.Client, common.Env = &l.client, l.env
	common.Approve, common.Elicit = l.person != nil, l.person != nil
	defer l.app.screen.Settle()
	return l.conn.Call(ctx, method, params)
}

func (l *link) close() {
	if l.conn.Close(); l.private != nil {
		l.private.Close()
	}
}

// request makes a command's one request.
func (a *app) request(ctx context.Context, method string, params control.Params) (json.RawMessage, error) {
	// Dying cancels a daemon's work too, but these have something to do first.
	if a.noDaemon || method == "run" {
		var stop context.CancelFunc
		ctx, stop = interruptible(ctx)
		defer stop()
	}
	l, err := a.connect(ctx, true)
	if err != nil {
		return nil, err
	}
	defer l.close()
	return l.call(ctx, method, params)
}

func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(ctx, signals...)
}
