package control

import (
	"context"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// withdrawMethod tells a CLI that a question needs its answer no more.
const withdrawMethod = "run/withdraw"

// A prompt is the approval that a client has on its screen. Events are put aside meanwhile,
// as they would wait for that screen, and hold up the withdrawal behind them.
type prompt struct {
	mu        sync.Mutex
	id        string
	end       context.CancelFunc // nil while there is none
	withdrawn string             // the latest, which may have overtaken its question
	aside     []tool.Event

	showing sync.Mutex // one at a time
}

// open begins a prompt. closeIt gives show the events that came meanwhile.
func (p *prompt) open(ctx context.Context, id string, show func(tool.Event)) (_ context.Context, closeIt func()) {
	p.showing.Lock()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.id = id
	ctx, p.end = context.WithCancel(ctx)
	if id == p.withdrawn && id != "" {
		p.end()
	}
	return ctx, func() {
		defer p.showing.Unlock()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.end()
		for _, event := range p.aside {
			show(event)
		}
		p.end, p.aside = nil, nil
	}
}

func (p *prompt) withdraw(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.withdrawn = id
	if p.end != nil && p.id == id {
		p.end()
	}
}

// putAside reports whether a prompt has taken the event.
func (p *prompt) putAside(event tool.Event) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.end != nil {
		p.aside = append(p.aside, event)
	}
	return p.end != nil
}

// await returns once no prompt is open.
func (p *prompt) await() {
	p.showing.Lock()
	defer p.showing.Unlock()
}
