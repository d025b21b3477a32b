package cli

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/daemon"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// A link is a command's connection to its scope.
type link struct {
	app      *app
	conn     *control.Conn
	opening  control.Opening
	notices  []string // about this directory, until they have been shown
	person   *terminal.Person
	embedded *daemon.Daemon // with --no-daemon
	muted    atomic.Bool    // no event is shown
}

// newLink describes the scope for source, and what this shell brings to it.
// With a broken config it is still good for a scope that is open.
func (a *app) newLink(source config.Source) (l *link, broken error) {
	l = &link{app: a, opening: control.Opening{Source: source, Environment: environment(source)}}
	cfg, broken := config.Load(source, a.state, new(config.Files))
	if broken == nil {
		l.opening.FollowsDir = cfg.FollowsDir && source.Dir != ""
		l.notices = cfg.BareWords(l.opening.Environment)
	}
	return l, broken
}

// connect reaches the command's scope, which is opened if need be.
func (a *app) connect(ctx context.Context) (*link, error) {
	l, broken := a.newLink(a.source())
	conn, err := l.dial(ctx, broken)
	if err != nil {
		return nil, err
	}
	callbacks := control.Callbacks{Event: l.show}
	l.person = terminal.Find(&a.screen)
	if l.person != nil {
		callbacks.Approve = l.person.Approve
		callbacks.Elicit = l.person.Elicit
	}
	l.conn = control.Connect(conn, callbacks)
	return l, nil
}

func (l *link) show(event tool.Event) {
	if !l.muted.Load() {
		l.app.screen.Event(event)
	}
}

func (l *link) dial(ctx context.Context, broken error) (conn net.Conn, err error) {
	a := l.app
	switch {
	case broken != nil && a.noDaemon:
		return nil, broken
	case a.noDaemon:
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed stdout must not orphan the servers
		conn, l.embedded, err = daemon.Embed(a.state, l.opening)
		return conn, err
	case broken == nil:
		return daemon.Connect(ctx, a.state, l.opening)
	}
	// A broken config does not keep a command from a scope that has a good one.
	conn, err = l.dialOpen()
	if conn == nil && err == nil {
		return nil, broken
	}
	return conn, err
}

// dialOpen connects to the scope if that is open. Otherwise the connection is nil.
func (l *link) dialOpen() (net.Conn, error) {
	sockets, err := daemon.Locate(l.app.state, l.opening.Source)
	if err != nil {
		return nil, err
	}
	return daemon.Dial(sockets.Scope(l.opening.FollowsDir)...)
}

// introduce fills in what this command brings to each request.
func (l *link) introduce(common *control.Common) {
	env := l.opening.Environment
	common.Client = &control.Client{
		Protocol:     control.Protocol,
		Build:        buildinfo.Build(),
		Source:       l.opening.Source,
		Umask:        env.Umask,
		Project:      env.Project,
		Surroundings: proc.OwnSurroundings(),
	}
	common.Env = env.Variables
	if common.Profile == "" { // they may name servers outside it
		for _, notice := range l.notices {
			l.show(tool.Event{Type: tool.EventNotice, Text: notice})
		}
	}
	l.notices = nil
}

func (l *link) call(ctx context.Context, method string, params control.Params) (json.RawMessage, error) {
	common := params.Shared()
	l.introduce(common)
	common.Approve = l.person != nil
	common.Elicit = l.person != nil
	common.Events = common.Events || l.app.screen.Watched()
	common.Client.Verbose = l.app.screen.Verbose
	// Only these outlast Ctrl-C, and so can put the terminal back.
	if l.person != nil && (method == "run" || method == "tools/call" || method == "script") {
		defer l.person.HideTyping()()
	}
	defer l.app.screen.EndRequest()
	return l.conn.Call(ctx, method, params)
}

func (l *link) close() {
	l.conn.Close()
	if l.embedded != nil {
		l.embedded.Close()
	}
}

// request makes a command's one request.
func (a *app) request(ctx context.Context, method string, params control.Params) (json.RawMessage, error) {
	// Dying cancels a daemon's work too, but private servers have to be stopped first.
	if a.noDaemon {
		var stop context.CancelFunc
		ctx, stop = interruptible(ctx)
		defer stop()
	}
	l, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer l.close()
	if !a.noDaemon && (method == "tools/call" || method == "script") {
		return l.callUntilInterrupted(ctx, method, params)
	}
	return l.call(ctx, method, params)
}

// findDaemon connects to a running daemon, whichever scopes it has open. The connection is nil if there is none.
func (a *app) findDaemon() (*control.Conn, error) {
	sockets, err := daemon.Locate(a.state, a.source())
	if err != nil || a.noDaemon {
		return nil, err
	}
	conn, err := daemon.Dial(sockets.All()...)
	if conn == nil {
		return nil, err
	}
	return control.Connect(conn, control.Callbacks{}), nil
}

func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(ctx, signals...)
}
