package router

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// An owner is who has a copy of a perClient server to themselves. It is zero for any other server.
type owner struct {
	private          bool
	project, profile string
	// user is the MCP client or the run that the copy ends with, or "".
	user string
	// displaced is set if that is a run, which found its project's copy in use.
	displaced bool
}

// String returns [mcpclient.ShareOptions.Private], which status shows.
func (o owner) String() string {
	if !o.private {
		return ""
	}
	text := fmt.Sprintf("project %q", o.project)
	if o.project == "" {
		text = "no project"
	}
	if o.profile != "" {
		text += fmt.Sprintf(", profile %q", o.profile)
	}
	switch {
	case o.displaced:
		text += ", run " + shortDigest(o.user)
	case o.user != "":
		text += ", client " + shortDigest(o.user)
	}
	return text
}

func (e *entry) ownerOf(c *tool.Caller, resolved Resolved) owner {
	if !resolved.PerClient {
		return owner{}
	}
	who := owner{private: true, project: e.router.EnvironmentOf(c).Project, profile: c.Profile}
	switch {
	case c.Client != "" && c.Client != tool.UnknownClient:
		who.user = c.Client
	case e.router.opts.Runs.isDisplaced(c.Run, seat{server: e.spec.Name, owner: who}):
		who.user = c.Run
		who.displaced = true
	}
	return who
}

// A seat is the copy of a server that a project and profile have.
type seat struct {
	server string
	owner  owner
}

// Runs knows which run is using each project's copy of a perClient server. The zero value is ready to use.
type Runs struct {
	mu        sync.Mutex
	seated    map[seat]string
	displaced map[string][]seat // by run
}

// take reports whether the run may call the seat's copy. If not, it has one of its own from now on.
func (r *Runs) take(run string, wanted seat) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seated == nil {
		r.seated = make(map[seat]string)
		r.displaced = make(map[string][]seat)
	}
	switch holder := r.seated[wanted]; {
	case slices.Contains(r.displaced[run], wanted):
		return false
	case holder != "" && holder != run:
		r.displaced[run] = append(r.displaced[run], wanted)
		return false
	}
	r.seated[wanted] = run
	return true
}

func (r *Runs) isDisplaced(run string, from seat) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Contains(r.displaced[run], from)
}

func (r *Runs) end(run string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.seated, func(_ seat, holder string) bool { return holder == run })
	delete(r.displaced, run)
}

// BeginRun returns c as the caller of one run, which no other run shares a perClient server with until end is called.
// The context ends if the run is cancelled from elsewhere.
func (r *Router) BeginRun(ctx context.Context, c *tool.Caller) (_ context.Context, running *tool.Caller, end func()) {
	running = new(*c)
	running.Run = rand.Text()
	ctx, piece := r.opts.Gate.Work.Begin(ctx, running, "")
	return ctx, running, func() {
		piece.End()
		r.EndCopies(running.Run)
		r.opts.Runs.end(running.Run)
	}
}

// HasPerClient reports whether a server that c sees gives each MCP client a copy.
func (r *Router) HasPerClient(c *tool.Caller) (has bool) {
	for _, held := range r.holdAll(c, r.Gate.Servers(c)) {
		has = has || held.owner.private
		held.share.Release()
	}
	return has
}

// EndCopies ends the copies that an MCP client or a run has to itself. A later request of that one makes new ones.
func (r *Router) EndCopies(user string) {
	for _, e := range *r.entries.Load() {
		e.mu.Lock()
		e.drop(func(known *serverCopy) bool { return known.owner.user == user })
		for _, known := range e.copies {
			known.share.Forget(user)
		}
		e.mu.Unlock()
	}
}

// ProjectsWithCopies returns the folder of each project that has a copy of its own running.
func (r *Router) ProjectsWithCopies() (projects []string) {
	for _, e := range *r.entries.Load() {
		e.mu.Lock()
		for _, known := range e.copies {
			if known.owner.private && known.share.Running() {
				projects = append(projects, known.owner.project)
			}
		}
		e.mu.Unlock()
	}
	return projects
}

// StopProject stops the copies that a project has to itself, and returns once they are gone.
func (r *Router) StopProject(project string) {
	var stopped []*mcpclient.Server
	for _, e := range *r.entries.Load() {
		e.mu.Lock()
		e.drop(func(known *serverCopy) bool {
			ends := known.owner.private && known.owner.project == project
			if ends {
				stopped = append(stopped, known.share)
			}
			return ends
		})
		e.mu.Unlock()
	}
	stopAll(stopped)
}
