package cli

import (
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
)

// A clientsPlace notices when an MCP client belongs in another scope than the one that it is connected to,
// as when its folder gets a project's file or private entries.
type clientsPlace struct {
	app *app

	mu      sync.Mutex
	opening control.Opening
	files   *config.Files // as they were when the client last belonged there; nil if that is not known
}

// settle notes the scope that the client has been connected to.
func (p *clientsPlace) settle(opening control.Opening) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.opening = opening
	p.files = nil
}

func (p *clientsPlace) moved() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	follows := p.opening.FollowsDir // then its scope is the directory's, whatever comes
	if follows || p.files != nil && p.files.Changed() == "" {
		return false
	}
	files := new(config.Files)
	files.Watch(p.opening.Source.File)
	files.Watch(p.app.State.TrustFile())
	p.opening.Source.WatchProject(files)
	now, _ := p.app.NewLink(p.app.SourceToServe()) // a scope keeps its config while the files are broken
	if now.Opening.FollowsDir || now.Opening.Source != p.opening.Source {
		return true
	}
	p.files = files
	return false
}
