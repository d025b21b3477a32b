package mcpclient

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/sandbox"
	"github.com/mcpbridge/mcpbridge/internal/textblock"
)

// A Sandbox says what a confined server may reach beside the system's files, its
// own program and its private folders. Its paths are absolute. It works on Linux only.
type Sandbox = sandbox.Policy

// SandboxFilesystem is the part of a [Sandbox] that names paths.
type SandboxFilesystem = sandbox.Filesystem

// SandboxNetwork is the part of a [Sandbox] that names hosts.
type SandboxNetwork = sandbox.Network

// startChild starts a server's process, in its sandbox if it has one. release is for when it has gone.
func (c *conn) startChild(child *proc.Child) (release func(), err error) {
	if c.cfg.Sandbox == nil {
		return func() {}, child.Start()
	}
	spec := sandbox.Spec{
		Policy: *c.cfg.Sandbox,
		// A package that one entry has fetched is never run by another.
		Key:       digest(fmt.Sprintf("%q %q %q %q", c.cfg.Name, c.cfg.Command, c.cfg.Args, c.cfg.Dir)),
		Env:       c.cfg.Env,
		Inherited: c.cfg.inherited(),
		Refused:   c.sup.output.refused,
		Breached:  c.fail,
	}
	if protected := c.sup.pool.opts.Protected; protected != nil {
		spec.Protected = protected()
	}
	box, err := sandbox.Start(child, spec)
	if err != nil {
		return nil, err
	}
	return box.Close, nil
}

// A refusedHost is a connection that a server's sandbox did not make.
type refusedHost struct {
	text string
	at   time.Time
}

func (o *output) refused(refusal sandbox.Refusal) {
	const kept = 5
	text := o.mask.Replace(refusal.Error())
	o.mu.Lock()
	before := len(o.refusals)
	others := slices.DeleteFunc(o.refusals, func(earlier refusedHost) bool { return earlier.text == text })
	o.refusals = others[max(0, len(others)-kept+1):]
	o.refusals = append(o.refusals, refusedHost{text: text, at: time.Now()})
	o.mu.Unlock()
	if len(others) == before { // a server that keeps trying one host gets one line
		o.refusalLog.Warn().Str("stream", "sandbox").Msg(text)
	}
}

// refusedSince returns the words for the latest hosts that were refused.
func (o *output) refusedSince(since time.Time) []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	var texts []string
	for _, refusal := range o.refusals {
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
	if refused := s.output.refusedSince(since); refused != nil {
		return strings.Join(refused, "; ")
	}
	words = strings.ToLower(words)
	mentions := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(words, sign) })
	}
	switch {
	case mentions("eai_again", "getaddrinfo", "fetch failed", "name resolution", "enetunreach", "econnrefused",
		"connection refused", "socket:"):
		return `it runs in a sandbox, where it reaches only its "allowedDomains", ` +
			`and those through the proxy in $HTTPS_PROXY`
	case mentions("eacces", "erofs", "permission denied", "read-only file system", "enoent", "no such file",
		"cannot find module", "no module named", "does not exist"):
		return `it runs in a sandbox, and sees only the paths that it was given; to give it one, ` +
			`add to its entry "sandbox": {"filesystem": {"allowRead": ["PATH"]}}, or "allowWrite"`
	}
	return ""
}

// withSandboxNote adds to the failure of a call what the sandbox had to do with it.
func (s *Server) withSandboxNote(f *flight, result json.RawMessage, err error) (json.RawMessage, error) {
	if s.cfg.Sandbox == nil || f == nil {
		return result, err
	}
	if refusal, ok := errors.AsType[*RPCError](err); ok {
		if note := s.sup.sandboxNote(&s.cfg, f.sent, refusal.Message); note != "" {
			refusal.Message += "; " + note
		}
		return nil, err
	}
	if failure, ok := errors.AsType[*CallError](err); ok {
		if note := s.sup.sandboxNote(&s.cfg, f.sent, ""); note != "" {
			failure.Err = fmt.Errorf("%w; %s", failure.Err, note)
		}
		return nil, err
	}
	// A success stays as it is: a program may parse it, and the refusal may be another call's.
	if !rawjson.Bool(result, "isError") {
		return result, err
	}
	note := s.sup.sandboxNote(&s.cfg, f.sent, string(result))
	if note == "" || rawjson.Get(result, "content") == nil {
		return result, err
	}
	block := textblock.New(fmt.Sprintf("[mcpbridge: server %q: %s]", s.cfg.Name, note))
	blocks := append(rawjson.List(rawjson.Get(result, "content")), block)
	return rawjson.With(result, "content", rawjson.Array(blocks...)), nil
}
