package daemon

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/httpapi"
	"github.com/mcpbridge/mcpbridge/internal/mcpserver"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// enterForMCP implements [mcpserver.Enter].
func (d *Daemon) enterForMCP(ctx context.Context) (mcpserver.Scope, context.Context, func(), error) {
	s, err := d.serviceScope(ctx)
	if err != nil {
		return mcpserver.Scope{}, nil, nil, err
	}
	leave, err := s.enter()
	return control.MCPScope(s, control.Environment{}), s.life, leave, err
}

var errIsSelf = errors.New("its URL is this bridge's own, so each call would come back here; remove the entry")

// refuseSelf breaks the servers whose URL leads to this daemon's endpoint.
func (d *Daemon) refuseSelf(servers []router.Server) {
	if d.opts.Service == nil {
		return
	}
	d.mu.Lock()
	address := cmp.Or(d.address, d.opts.Service.Listen)
	d.mu.Unlock()
	for i, server := range servers {
		if target, err := url.Parse(server.URL); err == nil && httpapi.LeadsTo(target, address) {
			servers[i] = router.Server{Config: mcpclient.Config{Name: server.Name, Broken: errIsSelf}}
		}
	}
}
