package kit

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

// A Link is a command's connection to its scope.
type Link struct {
	App      *App
	Conn     *control.Conn
	Opening  control.Opening
	notices  []string // about this directory, until they have been shown
	person   *terminal.Person
	Embedded *daemon.Daemon // with --no-daemon
	Muted    atomic.Bool    // no event is shown
}

// NewLink describes the scope for source, and what this shell brings to it.
// With a broken config it is still good for a scope that is open.
func (a *App) NewLink(source config.Source) (l *Link, broken error) {
	l = &Link{App: a, Opening: control.Opening{Source: source, Environment: Environment(source)}}
	cfg, broken := config.Load(source, a.State, new(config.Files))
	if broken == nil {
		l.Opening.FollowsDir = cfg.FollowsDir && source.Dir != ""
		l.notices = cfg.BareWords(l.Opening.Environment)
	}
	return l, broken
}

// Connect reaches the command's scope, which is opened if need be.
func (a *App) Connect(ctx context.Context) (*Link, error) {
	l, broken := a.NewLink(a.Source())
	conn, err := l.Dial(ctx, broken)
	if err != nil {
		return nil, err
	}
	callbacks := control.Callbacks{Event: l.show}
	l.person = terminal.Find(&a.Screen)
	if l.person != nil {
		callbacks.Approve = l.person.Approve
		callbacks.Elicit = l.person.Elicit
	}
	l.Conn = control.Connect(conn, callbacks)
	return l, nil
}

func (l *Link) show(event tool.Event) {
	if !l.Muted.Load() {
		l.App.Screen.Event(event)
	}
}

// Dial reaches the scope, or with --no-daemon embeds one. broken is the error of [App.NewLink].
func (l *Link) Dial(ctx context.Context, broken error) (conn net.Conn, err error) {
	a := l.App
	switch {
	case broken != nil && a.NoDaemon:
		return nil, broken
	case a.NoDaemon:
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed stdout must not orphan the servers
		conn, l.Embedded, err = daemon.Embed(a.State, l.Opening)
		return conn, err
	case broken == nil:
		return daemon.Connect(ctx, a.State, l.Opening)
	}
	// A broken config does not keep a command from a scope that has a good one.
	conn, err = l.DialOpen()
	if conn == nil && err == nil {
		return nil, broken
	}
	return conn, err
}

// DialOpen connects to the scope if that is open. Otherwise the connection is nil.
func (l *Link) DialOpen() (net.Conn, error) {
	sockets, err := daemon.Locate(l.App.State, l.Opening.Source)
	if err != nil {
		return nil, err
	}
	return daemon.Dial(sockets.Scope(l.Opening.FollowsDir)...)
}

// Introduce fills in what this command brings to each request.
func (l *Link) Introduce(common *control.Common) {
	env := l.Opening.Environment
	common.Client = &control.Client{
		Protocol:     control.Protocol,
		Build:        buildinfo.Build(),
		Source:       l.Opening.Source,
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

// Call makes a request, and shows its events and questions.
func (l *Link) Call(ctx context.Context, method string, params control.Params) (json.RawMessage, error) {
	common := params.Shared()
	l.Introduce(common)
	common.Approve = l.person != nil
	common.Elicit = l.person != nil
	common.Events = common.Events || l.App.Screen.Watched()
	common.Client.Verbose = l.App.Screen.Verbose
	// Only these outlast Ctrl-C, and so can put the terminal back.
	if l.person != nil && (method == "run" || method == "tools/call" || method == "script") {
		defer l.person.HideTyping()()
	}
	defer l.App.Screen.EndRequest()
	return l.Conn.Call(ctx, method, params)
}

// Close hangs up, and stops any private servers.
func (l *Link) Close() {
	l.Conn.Close()
	if l.Embedded != nil {
		l.Embedded.Close()
	}
}

// Request makes a command's one request.
func (a *App) Request(ctx context.Context, method string, params control.Params) (json.RawMessage, error) {
	// Dying cancels a daemon's work too, but private servers have to be stopped first.
	if a.NoDaemon {
		var stop context.CancelFunc
		ctx, stop = Interruptible(ctx)
		defer stop()
	}
	l, err := a.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	if !a.NoDaemon && (method == "tools/call" || method == "script") {
		return l.callUntilInterrupted(ctx, method, params)
	}
	return l.Call(ctx, method, params)
}

// FindDaemon connects to a running daemon, whichever scopes it has open. The connection is nil if there is none.
func (a *App) FindDaemon() (*control.Conn, error) {
	sockets, err := daemon.Locate(a.State, a.Source())
	if err != nil || a.NoDaemon {
		return nil, err
	}
	conn, err := daemon.Dial(sockets.All()...)
	if conn == nil {
		return nil, err
	}
	return control.Connect(conn, control.Callbacks{}), nil
}

// Interruptible returns a context that a signal to end the command cancels.
func Interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(ctx, signals...)
}
