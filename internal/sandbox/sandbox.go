package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/webproxy"
)

// A Spec says how to confine a child.
type Spec struct {
	Policy Policy
	// Key names the server's own folders. It is safe in a path.
	Key string
	// Protected are the bridge's own files and folders, which no policy opens.
	Protected []string
	// Env are the variables that the server's entry sets.
	Env map[string]string
	// Refused is told of each connection that was not allowed. It must not block.
	Refused func(Refusal)
	// Breached is told why the child is about to be killed. It must not block.
	Breached func(error)
}

// Support is what this machine can enforce.
type Support struct {
	// Landlock is the version of its interface, or 0.
	Landlock int
	// Unusable says why no server can be confined, or is nil.
	Unusable error
	// NoNamespaces says why there are no user namespaces, or is nil. Hosts cannot be allowed without them.
	NoNamespaces error
}

// Signals reports whether a confined server is kept from signalling other processes.
func (s Support) Signals() bool { return s.Landlock >= signalsABI }

// The versions of Landlock that can stop the truncating of files, and signals.
const (
	leastABI   = 3
	signalsABI = 6
)

// These variables make a machine look older than it is, to try a policy as it would work there.
const (
	ABIVariable        = "MCPBRIDGE_LANDLOCK_ABI" // the highest version to use
	NamespacesVariable = "MCPBRIDGE_NAMESPACES"   // "off"
)

// Probe finds out what this machine can enforce, once.
var Probe = sync.OnceValue(probe)

// A Box is what runs beside a confined child.
type Box struct {
	folders folders
	life    context.Context
	end     context.CancelFunc
}

// Close ends the child's connections and removes its temporary files. Call it when the child has gone.
func (b *Box) Close() {
	b.end()
	if b.folders.temp != "" {
		_ = os.RemoveAll(b.folders.temp) // what is left is removed after this process has ended
	}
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

// An order tells the new process how to confine itself, and what to become.
type order struct {
	layout
	ABI        int  `json:"abi"`
	Namespaces bool `json:"namespaces"`
	// User and Group are ours, which the process cannot learn until it has mapped them.
	User  int `json:"user"`
	Group int `json:"group"`
	// Temp is a folder that is there.
	Temp string `json:"temp"`
	// Forwarded are the addresses to listen on beside the proxy's.
	Forwarded []netip.AddrPort `json:"forwarded"`

	// Without a Program, the process only shows that namespaces work.
	Program string   `json:"program"`
	Args    []string `json:"args"`
	Dir     string   `json:"dir"`
	Env     []string `json:"env"`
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
	vars := variablesOf(child.Env)
	o, err := b.prepare(child, spec, vars, support)
	if err != nil {
		return err
	}
	hosts, err := newFilter(spec.Policy.Network)
	if err != nil {
		return err
	}
	o.Forwarded = hosts.forwarded()
	replaced, err := watchPaths(b.life, o.mounted)
	if err != nil {
		return err
	}
	listeners, err := launch(child, o)
	if err != nil {
		return err
	}
	go killIfReplaced(child, replaced, spec.Breached)
	p := &proxy{filter: hosts, refused: spec.Refused, upstream: webproxy.For(vars), life: b.life}
	for i, listener := range listeners {
		if i == 0 {
			go p.serveHTTP(listener)
		} else {
			go p.forward(listener)
		}
	}
	return nil
}

func (b *Box) prepare(child *proc.Child, spec Spec, vars map[string]string, support Support) (o order, err error) {
	if b.folders, err = makeFolders(spec.Key); err != nil {
		return o, fmt.Errorf("its own folder cannot be made: %w", err)
	}
	dir, err := filepath.Abs(child.Dir)
	if err != nil {
		return o, err
	}
	home, _ := os.UserHomeDir()
	if spec.Env["HOME"] == "" {
		home = cmp.Or(vars["HOME"], home)
	}
	needed := append(programPaths(child.Path, child.Args[1:], dir, home, vars["PATH"]), certificatePaths(vars)...)
	rules := spec.Policy.Filesystem
	p := &planner{canMount: support.NoNamespaces == nil, home: resolve(home).path, private: b.folders.root}
	o.layout, err = p.plan(rules, append(slices.Clone(spec.Protected), filepath.Dir(b.folders.root)), needed)
	if err != nil {
		return o, err
	}
	hidden := slices.DeleteFunc(needed, func(path string) bool { return !strings.HasPrefix(path, home+"/.") })
	b.folders.linkIntoHome(home, slices.Concat(rules.AllowWrite, rules.AllowRead, hidden))

	o.ABI = support.Landlock
	o.Namespaces = p.canMount
	o.Program = child.Path
	o.Args = child.Args
	o.Dir = resolve(dir).path
	o.Temp = b.folders.temp
	for name, value := range b.folders.environment(vars, spec.Env) {
		o.Env = append(o.Env, name+"="+value)
	}
	return o, nil
}

func variablesOf(env []string) map[string]string {
	vars := make(map[string]string)
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		vars[name] = value
	}
	return vars
}
