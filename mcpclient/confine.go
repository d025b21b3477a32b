package mcpclient

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/internal/launcher"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/sandbox"
	"github.com/mcpbridge/mcpbridge/internal/textblock"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/mask"
)

// A Sandbox says what a confined server may reach beside the system's files, its
// own program and its private folders. Its paths are absolute. It works on Linux only.
type Sandbox = sandbox.Policy

// SandboxFilesystem is the part of a [Sandbox] that names paths.
type SandboxFilesystem = sandbox.Filesystem

// SandboxNetwork is the part of a [Sandbox] that names hosts.
type SandboxNetwork = sandbox.Network

// startChild starts a server's process, in its sandbox if it has one. release is for when it has gone.
func (s *supervisor) startChild(
	cfg Config, child *proc.Child, env map[string]string, fail func(error),
) (release func(), err error) {
	if cfg.Sandbox == nil {
		return func() {}, child.Start()
	}
	spec := sandbox.Spec{
		Policy:    *cfg.Sandbox,
		Key:       cfg.sandboxKey(),
		Env:       env,
		Inherited: cfg.inherited(),
		Refused:   s.refusals.add,
		Breached:  fail,
	}
	if protected := s.pool.opts.Protected; protected != nil {
		spec.Protected = protected()
	}
	box, err := sandbox.Start(child, spec)
	if err != nil {
		return nil, err
	}
	if notice := box.Notice(); notice != "" {
		s.log.Warn().Str("stream", "sandbox").Msg(notice)
		s.homeNotice.Store(&notice)
	}
	return box.Close, nil
}

// sandboxKey names a confined server's home. It must stay as it is from release to release, or homes are lost.
func (c Config) sandboxKey() sandbox.Key {
	variant := fmt.Sprintf("%q %q", launcher.Identity(c.Command, c.Args), c.account())
	if c.Project == "" { // the user's entry may run in many projects
		variant += launcher.WithoutBundleDigest(c.Dir)
	}
	return sandbox.Key{
		Entry:   digest(fmt.Sprintf("%q %q", c.Name, c.Project))[:16],
		Variant: digest(variant)[:16],
		Cached:  digest(fmt.Sprintf("%q %q %q %q", c.Name, c.Command, c.Args, c.Dir)),
	}
}

// account returns the values that say whom a server acts for: its credentials, and what its caller has filled in.
func (c Config) account() []string {
	inherited := slices.Collect(maps.Values(c.inherited()))
	values := slices.DeleteFunc(slices.Clone(c.Secrets), func(value string) bool {
		return launcher.WithoutVersions(value) == "" || filepath.IsAbs(value) || slices.Contains(inherited, value)
	})
	var within mask.Secrets
	within.AddWithin(strings.Join(c.Args, " "))
	for name, value := range c.Env {
		within.AddWithin(value)
		if safetext.CredentialName(name) {
			values = append(values, value)
		}
	}
	values = slices.Concat(values, c.Credentials, within.Values())
	slices.Sort(values)
	return slices.Compact(values)
}

// sandboxHome returns a confined server's HOME, which is ready for use.
func (c Config) sandboxHome() (string, error) { return sandbox.Home(c.sandboxKey()) }

// tellOfNewHome gives the notice of an empty home to the first caller after the start.
func (s *Server) tellOfNewHome(notify func(string)) {
	if s.cfg.Sandbox == nil || notify == nil {
		return
	}
	if notice := s.sup.homeNotice.Swap(nil); notice != nil {
		notify(fmt.Sprintf("server %q: %s", s.cfg.Name, *notice))
	}
}

// A refusedHost is a connection that a server's sandbox did not make.
type refusedHost struct {
	text string
	at   time.Time
}

// refusals are the latest hosts that a server's sandbox has kept it from.
type refusals struct {
	log  zerolog.Logger
	mask *mask.Masker

	mu    sync.Mutex
	hosts []refusedHost // the latest last
}

func (r *refusals) add(refusal sandbox.Refusal) {
	const kept = 5
	text := r.mask.Replace(refusal.Error())
	r.mu.Lock()
	before := len(r.hosts)
	others := slices.DeleteFunc(r.hosts, func(earlier refusedHost) bool { return earlier.text == text })
	r.hosts = others[max(0, len(others)-kept+1):]
	r.hosts = append(r.hosts, refusedHost{text: text, at: time.Now()})
	r.mu.Unlock()
	if len(others) == before { // a server that keeps trying one host gets one line
		r.log.Warn().Str("stream", "sandbox").Msg(text)
	}
}

// since returns the words for the latest hosts that were refused.
func (r *refusals) since(since time.Time) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var texts []string
	for _, refusal := range r.hosts {
		if !refusal.at.Before(since) {
			texts = append(texts, refusal.text)
		}
	}
	return texts
}

// sandboxNote says what a server's sandbox may have to do with a failure, given the server's words for that.
func (s *supervisor) sandboxNote(cfg *Config, since time.Time, words string) string {
	if cfg.Sandbox == nil {
		return ""
	}
	if refused := s.refusals.since(since); refused != nil {
		return strings.Join(refused, "; ")
	}
	words = strings.ToLower(words)
	mentions := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(words, sign) })
	}
	refused := mentions("eacces", "permission denied", "permissionerror", "out of pty", "/dev/shm", "/dev/ptmx")
	support := sandbox.Probe()
	lacks := strings.Join(support.Lacks(), "; ")
	aboutSocket := refused && mentions(".sock", ".pipe", "dial unix", "listen unix", "af_unix", "socket()") ||
		mentions("process_singleton")
	switch {
	case mentions("no usable sandbox", "sandboxing failed", "without --no-sandbox", "services/credentials.cc"):
		return "it runs in a sandbox, inside which Chromium cannot make its own; give the server --no-sandbox"
	case aboutSocket && !support.Sockets(),
		support.NoProcesses != nil && refused && mentions("/proc/", "/dev/", "pty", "semlock", "resident_set_memory"):
		return "it runs in a sandbox, and on this machine " + lacks
	case aboutSocket:
		return "it runs in a sandbox, where it reaches no other program's unix socket, " +
			"and can make its own only in its HOME and TMPDIR"
	case mentions("exdev", "cross-device"):
		return `it runs in a sandbox, where a rename may fail between folders that are allowed separately; ` +
			`put one folder above both in "allowWrite"`
	case mentions("eai_again", "getaddrinfo", "fetch failed", "name resolution", "enetunreach", "econnrefused",
		"connection refused", "socket:"):
		return `it runs in a sandbox, where it reaches only its "allowedDomains", ` +
			`and those through the proxy in $HTTPS_PROXY; a port of this machine needs no proxy, only an item such as "127.0.0.1:5432"`
	case refused || mentions("erofs", "read-only file system", "enoent", "no such file",
		"cannot find module", "no module named", "does not exist"):
		note := `it runs in a sandbox, and sees only the paths that it was given; to give it one, ` +
			`add to its entry "sandbox": {"filesystem": {"allowRead": ["PATH"]}}, or "allowWrite", and take it out of any denial`
		if lacks != "" && !strings.Contains(words, "/") { // it may not be about a file
			note += "; also, on this machine " + lacks
		}
		return note
	}
	return ""
}

// withSandboxNote adds to the failure of a call what the sandbox had to do with it.
func (s *Server) withSandboxNote(sent time.Time, result json.RawMessage, err error) (json.RawMessage, error) {
	if s.cfg.Sandbox == nil {
		return result, err
	}
	if refusal, ok := errors.AsType[*RPCError](err); ok {
		if note := s.sup.sandboxNote(&s.cfg, sent, refusal.Message); note != "" {
			refusal.Message += "; " + note
		}
		return nil, err
	}
	if lost, ok := errors.AsType[*CallError](err); ok {
		if note := s.sup.sandboxNote(&s.cfg, sent, ""); note != "" {
			lost.Err = fmt.Errorf("%w; %s", lost.Err, note)
		}
		return nil, err
	}
	// A success stays as it is: a program may parse it, and the refusal may be another call's.
	if !rawjson.Bool(result, "isError") {
		return result, err
	}
	note := s.sup.sandboxNote(&s.cfg, sent, string(result))
	if note == "" || rawjson.Get(result, "content") == nil {
		return result, err
	}
	block := textblock.New(fmt.Sprintf("[mcpbridge: server %q: %s]", s.cfg.Name, note))
	blocks := append(rawjson.List(rawjson.Get(result, "content")), block)
	return rawjson.With(result, "content", rawjson.Array(blocks...)), nil
}
