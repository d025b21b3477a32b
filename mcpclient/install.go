package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/install"
	"github.com/mcpbridge/mcpbridge/internal/launcher"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/sandbox"
)

// InstallLimit is how long npx or uvx may take to install a server. That is no part of its StartTimeout.
const InstallLimit = 5 * time.Minute

// installer returns nil for a server that runs as written.
func (s *supervisor) installer(cfg Config) (in *install.Installer, err error) {
	spec := cfg.process(cfg.Command, cfg.Args, cfg.Env)
	p, understood := launcher.ParsePackage(cfg.Command, cfg.Args)
	inProject := p.Launcher == launcher.NPX && !cfg.Shielded && launcher.InNodeProject(spec)
	canReachRegistry := cfg.Sandbox == nil || sandbox.Probe().NoNamespaces == nil
	if !understood || s.pool.opts.Installs == "" || !canReachRegistry || inProject && launcher.ProjectHas(spec, p) {
		return nil, nil
	}
	if cfg.Shielded {
		spec.Env = launcher.WithoutRelativeFolders(spec.Env)
	}
	in = &install.Installer{State: s.pool.opts.Installs, Spec: spec, Package: p, Registry: cfg.Registry}
	in.Warn = func(text string) { s.log.Warn().Msg(text) }
	if !s.pool.opts.Trial {
		in.Entry, in.Owner = cfg.Name, cfg.Project
	}
	if cfg.Sandbox == nil && inProject {
		in.Project = cfg.Dir
	}
	if cfg.Sandbox != nil {
		in.Home, err = cfg.sandboxHome()
	}
	in.Run = func(ctx context.Context, spec proc.Spec, needs ...string) (string, error) {
		confined := cfg
		if cfg.Sandbox != nil { // with the registry, and without the files
			confined.Sandbox = &Sandbox{Network: cfg.Sandbox.Network, Filesystem: SandboxFilesystem{AllowRead: needs}}
			hosts := in.RegistryHosts(cfg.inherited()["HOME"])
			confined.Sandbox.Network.AllowedDomains = slices.Concat(hosts, cfg.Sandbox.Network.AllowedDomains)
		}
		return s.runLauncher(ctx, confined, spec)
	}
	return in, err
}

// install returns nil for a server that runs as written. Any other copy must be released.
func (r *run) install(ctx context.Context, cfg Config) (*install.Copy, error) {
	s := r.sup
	in, err := s.installer(cfg)
	if in == nil || err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, InstallLimit, fmt.Errorf("it was not done within %v", InstallLimit))
	defer cancel()
	in.Installing = func() {
		s.log.Info().Str("package", in.Package.Spec).Msg("installing")
		r.installing.Store(&in.Package.Spec)
	}
	defer r.installing.Store(nil)
	installed, err := in.Prepare(ctx)
	if errors.Is(err, install.ErrUnknownLauncher) || errors.Is(err, install.ErrNoState) {
		s.log.Warn().Err(err).Msg("it runs as written")
		return nil, nil
	}
	return installed, err
}

// runLauncher returns what a command has printed, or its own words for a failure.
func (s *supervisor) runLauncher(ctx context.Context, cfg Config, spec proc.Spec) (string, error) {
	child, err := proc.Command(spec)
	if err != nil {
		return "", err
	}
	var stdout, stderr ending
	child.Stdout = &stdout
	child.Stderr = &stderr
	child.WaitDelay = time.Second
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	began := time.Now()
	release, err := s.startChild(cfg, child, spec.Env, stop)
	if err != nil {
		return "", err
	}
	defer release()
	exited := make(chan struct{})
	go func() {
		_ = child.Wait() // its state says more
		close(exited)
		stop(nil)
	}()
	<-running.Done()
	child.Stop(0)
	<-exited
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case child.ProcessState.Success():
		return string(stdout), nil
	}
	words := append(s.refusals.since(began), cmp.Or(complaint(string(stderr)), child.ProcessState.String()))
	return "", errors.New(s.mask.Replace(strings.Join(words, "; ")))
}

// An ending keeps the last of what is written to it.
type ending []byte

func (e *ending) Write(data []byte) (int, error) {
	const kept = 64 << 10
	*e = append(*e, data...)
	*e = (*e)[max(0, len(*e)-kept):]
	return len(data), nil
}

// complaint leaves out a launcher's warnings and its account of what went well.
func complaint(stderr string) string {
	var words []string
	for line := range strings.Lines(strings.ToValidUTF8(stderr, "")) {
		first, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "npm "), " ")
		if !slices.Contains([]string{"warn", "WARN", "notice", "Downloading", "Downloaded", "Installed"}, first) {
			words = append(words, strings.Fields(strings.TrimPrefix(line, "npm error"))...)
		}
	}
	return safetext.Line(safetext.Cut(strings.Join(words, " "), 500))
}

// Newest returns the latest version of the package that npx or uvx runs for the server, or "" if it runs as written.
func (s *Server) Newest(ctx context.Context) (string, error) {
	in, err := s.sup.installer(s.cfg)
	if in == nil || err != nil {
		return "", err
	}
	return in.Newest(ctx)
}
