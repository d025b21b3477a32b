package router

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// mostCopies is how many copies an entry has before it drops those that are no longer used.
const mostCopies = 16

// An entry is a server of the config. It has a copy for each set of values that callers
// have brought, and for each owner if it is perClient. It implements [gate.Entry].
//
// No file is read and no command run under mu, since one caller's may never answer.
type entry struct {
	router *Router
	spec   Server

	mu      sync.Mutex
	copies  []*serverCopy
	retired bool
}

// A serverCopy is an entry as some callers have it.
type serverCopy struct {
	owner  owner
	offer  tool.Offer
	share  *mcpclient.Server
	server *gate.Server

	// These are guarded by the entry's mu.
	caller   tool.Caller // the one that it was made for
	resolved Resolved
	lastUsed time.Time
}

// serves reports whether c would get this very copy. The caller holds the entry's mu.
func (e *entry) serves(known *serverCopy, c *tool.Caller) bool {
	reading := known.resolved.Reading
	fits := reading == nil || reading.Fits(e.router.EnvironmentOf(c))
	return fits && known.owner == e.ownerOf(c, known.resolved) && known.offer == e.offerOf(c)
}

// Lease implements [gate.Entry].
func (e *entry) Lease(c *tool.Caller) (*gate.Server, func()) {
	leased := e.hold(c)
	if leased == nil {
		return nil, nil
	}
	if user := cmp.Or(c.Run, c.Client); user != "" && user != tool.UnknownClient {
		leased.share.Expect(user) // until [Router.EndCopies]
	}
	return leased.server, leased.share.Release
}

// hold returns c's copy, whose share must be released, or nil if the entry has been retired.
func (e *entry) hold(c *tool.Caller) *serverCopy {
	known, before := e.holdKnown(c)
	if known == nil {
		return e.adopt(c, e.newCopy(c, e.resolve(c)), nil)
	}
	moved := known.share.Moved()
	if !moved && !e.mayBeOutdated(known, before, c) {
		return known
	}
	now := e.resolve(c)
	// A program that could not be found may have been installed since, and is then another one to the pool.
	hasRun := known.share.Running() || known.share.Listing() != nil
	if !moved && hasRun && sameConfig(before.Config, now.Config, known.share.Running()) {
		e.mu.Lock()
		defer e.mu.Unlock()
		known.resolved.Reading = now.Reading
		return known
	}
	defer known.share.Release()
	return e.adopt(c, e.newCopy(c, now), known)
}

func (e *entry) holdKnown(c *tool.Caller) (*serverCopy, Resolved) {
	e.mu.Lock()
	defer e.mu.Unlock()
	known := e.find(c)
	if known == nil {
		return nil, Resolved{}
	}
	known.lastUsed = time.Now()
	known.share.Hold()
	return known, known.resolved
}

// find returns c's copy, or nil. The caller holds mu.
func (e *entry) find(c *tool.Caller) *serverCopy {
	for _, known := range e.copies {
		if e.serves(known, c) {
			return known
		}
	}
	return nil
}

func (e *entry) resolve(c *tool.Caller) Resolved {
	resolved := e.spec.For(e.router.EnvironmentOf(c))
	resolved.MaxTools = cmp.Or(resolved.MaxTools, e.spec.MaxTools)
	return resolved
}

// mayBeOutdated reports whether a secret's time is over, or the copy is about
// to be started, for which it takes the locale and the like from c.
func (e *entry) mayBeOutdated(known *serverCopy, resolved Resolved, c *tool.Caller) bool {
	reading := resolved.Reading
	if reading == nil {
		return false
	}
	if reading.Expired() {
		return true
	}
	if known.share.Running() {
		return false
	}
	env := e.router.EnvironmentOf(c)
	isOther := env != reading.Environment() && !maps.Equal(env.Inherited(), reading.Environment().Inherited())
	return isOther || known.share.Listing() == nil
}

func sameConfig(a, b mcpclient.Config, running bool) bool {
	if running { // it has inherited what it will
		a.Inherited = b.Inherited
	}
	return reflect.DeepEqual(a, b)
}

// adopt puts a new copy in the place of an outdated one, which may be nil. It returns c's copy as hold does.
func (e *entry) adopt(c *tool.Caller, fresh, outdated *serverCopy) *serverCopy {
	e.mu.Lock()
	defer e.mu.Unlock()
	current := e.find(c)
	if e.retired || current != nil && current != outdated { // another request was first
		fresh.share.Leave()
		fresh = current
	} else {
		e.drop(func(known *serverCopy) bool { return known == outdated })
		e.dropUnused()
		e.copies = append(e.copies, fresh)
	}
	if fresh != nil {
		fresh.share.Hold()
	}
	return fresh
}

// dropUnused keeps callers whose tokens keep changing from piling up copies. One that
// runs may hold another caller's state, so it has its idle time. The caller holds mu.
func (e *entry) dropUnused() {
	slices.SortFunc(e.copies, func(a, b *serverCopy) int { return a.lastUsed.Compare(b.lastUsed) })
	spare := len(e.copies) + 1 - mostCopies
	e.drop(func(known *serverCopy) bool {
		idle := time.Since(known.lastUsed) > cmp.Or(known.resolved.Idle, DefaultIdle)
		unused := spare > 0 && known.owner.user == "" && (idle || !known.share.Running())
		if unused {
			spare--
		}
		return unused
	})
}

// DefaultIdle is limits.idle where that is not set.
const DefaultIdle = 30 * time.Minute

// drop gives up copies once their calls have ended. The caller holds mu.
func (e *entry) drop(ends func(*serverCopy) bool) {
	e.copies = slices.DeleteFunc(e.copies, func(known *serverCopy) bool {
		if !ends(known) {
			return false
		}
		known.share.Leave()
		return true
	})
}

func (e *entry) newCopy(c *tool.Caller, resolved Resolved) *serverCopy {
	who := e.ownerOf(c, resolved)
	offer := e.offerOf(c)
	cfg := e.withOffer(settle(resolved, who), offer)
	server := &gate.Server{
		Name:        resolved.Name,
		Identity:    grantIdentity(resolved),
		Confinement: fmt.Sprint(resolved.Sandbox),
		ReadOnly:    e.spec.ReadOnly,
		Include:     e.spec.Include,
		Exclude:     e.spec.Exclude,
		Folders:     foldersOf(cfg),
		Parallel:    resolved.Parallel,
		PerClient:   resolved.PerClient,
	}
	share := e.router.join(cfg, mcpclient.ShareOptions{
		Vouches: func(name string) bool { return gate.Named(server.Name, name).Matches(e.spec.ReadOnly) },
		Notify:  func(method string, params json.RawMessage) { e.router.Gate.Announce(server, method, params) },
		Private: who.String(),
		Prepare: who.placeBrowser,
	})
	server.Source = &source{share: share, entry: e, owner: who, resolved: resolved}
	caller := tool.Caller{Environment: c.Environment, Profile: c.Profile, Client: c.Client, Run: c.Run}
	caller.Offer = func() tool.Offer { return offer }
	return &serverCopy{
		owner:    who,
		offer:    offer,
		share:    share,
		server:   server,
		caller:   caller,
		resolved: resolved,
		lastUsed: time.Now(),
	}
}

// grantIdentity stands for what a server runs or reaches, whatever the account. Earlier releases stored it.
func grantIdentity(r Resolved) string {
	if r.roams() { // a grant holds for all its copies
		r.Dir = r.Inherited["HOME"]
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", r.Command, r.Args, r.Dir, r.URL))
	return hex.EncodeToString(sum[:12])
}

// callers returns one for each copy.
func (e *entry) callers() []*tool.Caller {
	e.mu.Lock()
	defer e.mu.Unlock()
	var callers []*tool.Caller
	for _, known := range e.copies {
		callers = append(callers, new(known.caller))
	}
	return callers
}

// retire ends the entry, and returns its copies, whose shares must be given up.
func (e *entry) retire() []*serverCopy {
	e.mu.Lock()
	defer e.mu.Unlock()
	copies := e.copies
	e.copies = nil
	e.retired = true
	return copies
}

// takeOut removes c's copy, and if that is its project's and profile's, those of their clients and runs too.
// Their shares must be given up.
func (e *entry) takeOut(c *tool.Caller) (taken []*serverCopy) {
	env := e.router.EnvironmentOf(c)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.copies = slices.DeleteFunc(e.copies, func(known *serverCopy) bool {
		who := known.owner
		inProject := who.private && who.project == env.Project && who.profile == c.Profile
		if !inProject && !e.serves(known, c) {
			return false
		}
		taken = append(taken, known)
		return true
	})
	return taken
}

// latest returns the share that was used last, which must be released, or nil.
func (e *entry) latest() *mcpclient.Server {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.copies) == 0 {
		return nil
	}
	last := slices.MaxFunc(e.copies, func(a, b *serverCopy) int { return a.lastUsed.Compare(b.lastUsed) })
	last.share.Hold()
	return last.share
}
