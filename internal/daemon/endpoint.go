package daemon

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/httpapi"
	"github.com/mcpbridge/mcpbridge/internal/mcpserver"
	"github.com/mcpbridge/mcpbridge/internal/messages"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/secret"
	"github.com/mcpbridge/mcpbridge/internal/socket"
)

// listenHTTP starts the endpoint, which serves the service's scope.
func (d *Daemon) listenHTTP(first *scope) (*httpapi.Endpoint, error) {
	token, err := Token(d.opts.State)
	if err != nil {
		return nil, err
	}
	settings := first.current.Load().HTTP
	endpoint, err := httpapi.Listen(d.opts.Service.Listen, httpapi.Options{
		Options: messages.Options{
			Enter: d.enterService,
			Log:   first.log,
			Credentials: func() (claude.Credentials, error) {
				provider, err := d.provider(first)
				if err != nil {
					return claude.Credentials{}, err
				}
				return secret.Credentials(provider, d.opts.First.Environment, d.opts.State)
			},
		},
		MCP:               mcpserver.NewHandler(d.enterForMCP),
		Metrics:           d.metrics,
		Token:             token,
		ProfileOf:         d.profileOf,
		ProfilesSuspended: d.profilesSuspended,
		AllowRemote:       settings.AllowRemote,
		Hosts:             settings.Hosts,
		MaxRuns:           cmp.Or(settings.MaxRuns, 1024),
	})
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.address = endpoint.Address()
	d.token = token
	return endpoint, nil
}

// provider returns the endpoint's: that of the flag, or else of the config as it now is.
func (d *Daemon) provider(first *scope) (string, error) {
	if d.opts.Service.Provider != "" {
		return d.opts.Service.Provider, nil
	}
	s := d.find(d.socketOf(d.opts.First))
	if s == nil {
		return first.Provider("")
	}
	s.Refresh()
	return s.Provider("")
}

// enterService implements [messages.Options.Enter].
func (d *Daemon) enterService(ctx context.Context) (*router.Router, context.Context, func(), error) {
	s, err := d.serviceScope(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	leave, err := s.enter()
	if err != nil {
		return nil, nil, nil, err
	}
	s.Refresh()
	ctx, cancel := context.WithCancelCause(ctx)
	unlink := context.AfterFunc(s.life, func() { cancel(context.Cause(s.life)) })
	return s.router, ctx, func() {
		unlink()
		cancel(nil)
		leave()
	}, nil
}

// serviceScope opens the scope again if `stop` closed it while other scopes kept the daemon going.
func (d *Daemon) serviceScope(ctx context.Context) (*scope, error) {
	if s := d.find(d.socketOf(d.opts.First)); s != nil {
		return s, nil
	}
	for {
		s, err := d.open(d.opts.First)
		if stillClosing := errors.Is(err, socket.ErrTaken); !stillClosing || ctx.Err() != nil {
			return s, err
		}
		time.Sleep(pollEvery)
	}
}

// enterForMCP implements [mcpserver.Enter].
func (d *Daemon) enterForMCP(ctx context.Context) (mcpserver.Scope, context.Context, func(), error) {
	s, err := d.serviceScope(ctx)
	if err != nil {
		return mcpserver.Scope{}, nil, nil, err
	}
	leave, err := s.enter()
	return control.MCPScope(s), s.life, leave, err
}

var errIsSelf = errors.New("its URL is this bridge's own, so each call would come back here; remove the entry")

// isSelf reports whether a server's URL leads to this daemon's endpoint.
func (d *Daemon) isSelf(address string) bool {
	if d.opts.Service == nil {
		return false
	}
	d.mu.Lock()
	listening := cmp.Or(d.address, d.opts.Service.Listen)
	d.mu.Unlock()
	target, err := url.Parse(address)
	return err == nil && httpapi.LeadsTo(target, listening)
}
