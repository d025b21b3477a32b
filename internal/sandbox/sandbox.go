package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"syscall"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/webproxy"
)

// A Spec says how to confine a child.
type Spec struct {
	Policy Policy
	Key    Key
	// Protected are the bridge's own files and folders, which no policy opens.
	Protected []string
	// Env are the variables that the server's entry sets.
	Env map[string]string
	// Inherited are the user's. Only these name a proxy or certificates, as an entry could widen its policy that way.
	Inherited map[string]string
	// Refused is told of each connection that was not allowed. It must not block.
	Refused func(Refusal)
	// Breached is told why the child is about to be killed. It must not block.
	Breached func(error)
}

// A Box is what runs beside a confined child.
type Box struct {
	folders folders
	handover
	life context.Context
	end  context.CancelFunc
}

// Close ends what the child has left running, closes its connections and removes its temporary files.
// Call it when the child has gone.
func (b *Box) Close() {
	b.killMembers()
	b.end()
	b.release()
	b.folders.removeTemp()
}

// Start starts a child confined, or not at all.
func Start(child *proc.Child, spec Spec) (*Box, error) {
	b := new(Box)
	b.life, b.end = context.WithCancel(context.Background())
	if err := b.start(child, spec); err != nil {
		b.Close()
		return nil, fmt.Errorf("it was not started, because of its sandbox: %w", err)
	}
	return b, nil
}

func (b *Box) start(child *proc.Child, spec Spec) error {
	support := Probe()
	if err := cmp.Or(support.Unusable, spec.Policy.Check()); err != nil {
		return err
	}
	if hosts := spec.Policy.Network.AllowedDomains; len(hosts) > 0 && support.NoNamespaces != nil {
		return fmt.Errorf("allowedDomains cannot be enforced without user namespaces, and %w. "+
			"Allow those, or remove allowedDomains", support.NoNamespaces)
	}
	hosts, err := newFilter(spec.Policy.Network)
	if err != nil {
		return err
	}
	if b.folders, err = makeFolders(spec.Key); err != nil {
		return fmt.Errorf("its own folder cannot be made: %w", err)
	}
	o, err := newOrder(child, spec, b.folders, support)
	if err != nil {
		return err
	}
	o.Forwarded = hosts.forwarded()
	replaced, err := watchPaths(b.life, o.Layout.watched)
	if err != nil {
		return err
	}
	if b.handover, err = launch(child, o); err != nil {
		return err
	}
	go b.killIfReplaced(child, replaced, spec.Breached)
	p := &proxy{filter: hosts, refused: spec.Refused, upstream: webproxy.For(spec.Inherited), life: b.life}
	for i, listener := range b.listeners {
		if i == 0 {
			go p.serveHTTP(listener)
		} else {
			go p.forward(listener)
		}
	}
	return nil
}

func (b *Box) killIfReplaced(child *proc.Child, replaced <-chan string, breached func(error)) {
	path, happened := <-replaced
	if !happened || b.life.Err() != nil {
		return
	}
	breached(fmt.Errorf("it was stopped, since %s was replaced and its sandbox has to be made anew", path))
	_ = syscall.Kill(-child.Process.Pid, syscall.SIGKILL)
	b.killMembers()
}
