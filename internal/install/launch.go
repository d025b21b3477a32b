package install

import (
	"cmp"
	"context"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/launcher"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Each launcher is made to run one of these in the server's place. It prints the program, the PATH and any version.
const (
	// npx runs a package's install scripts with the same shell.
	reportForNPX = "#!/bin/sh\n" + `[ "$npm_lifecycle_event" = npx ] || exec /bin/sh "$@"` + "\n" +
		`eval "set -- $2"; printf '\n%s\t%s\t\n' "$(command -v "$1")" "$PATH"` + "\n"
	reportForUVX = `import importlib.metadata as m, os, sys; print("\n" + os.path.join(sys.prefix, "bin", sys.argv[1]), ` +
		`os.environ["PATH"], m.version(sys.argv[2]), sep="\t")`
)

// impatient are the settings for a launcher that need not succeed.
var impatient = map[string]string{
	"npm_config_fetch_retries": "0", "npm_config_fetch_timeout": "10000", "UV_HTTP_RETRIES": "0", "UV_HTTP_TIMEOUT": "10",
}

var errNoProgram = errors.New("has no program")

// launch has the launcher install what it would run. expected is the folder in which npx does that.
func (in *Installer) launch(ctx context.Context, expected string, optional bool) (r record, err error) {
	p := in.Package
	spec := in.command("--from", p.Spec, "python", "-I", "-c", reportForUVX, p.Program, p.Name)
	var needs []string
	if p.Launcher == launcher.NPX {
		shell, err := launcher.WriteScript("npx-report", reportForNPX)
		if err != nil {
			return r, err
		}
		needs = []string{shell}
		spec = in.command("--script-shell="+shell, p.Spec)
		if p.Program != "" {
			spec = in.command("--script-shell="+shell, "--package="+p.Spec, p.Program)
		}
	}
	if optional {
		maps.Copy(spec.Env, impatient)
	}
	line, err := in.lastLine(ctx, spec, needs...)
	if err != nil {
		return r, err
	}
	fields := strings.Split(line, "\t")
	if len(fields) < 2 || !filepath.IsAbs(fields[0]) || isMissing(fields[0]) {
		return r, fmt.Errorf("%s %w %s; name the one that it has, as in `uvx --from PACKAGE PROGRAM` or "+
			"`npx -p PACKAGE PROGRAM`", p.Spec, errNoProgram, cmp.Or(p.Program, "to run"))
	}
	r.Program = fields[0]
	r.Path, _ = strings.CutSuffix(fields[1], in.searched())
	if !strings.HasSuffix(r.Path, ":") { // a version manager has changed it
		r.Path = filepath.Dir(r.Program) + ":"
	}
	environment := filepath.Dir(filepath.Dir(r.Program))
	switch {
	case p.Launcher == launcher.NPX:
		r.Version = npmVersion(r.Program, p.Name)
		if filepath.Dir(environment) == expected {
			r.Folder = expected
		}
	case strings.HasPrefix(filepath.Base(filepath.Dir(environment)), "archive-v"): // and not one of `uv tool install`
		r.Folder = environment
		fallthrough
	default:
		r.Version = fields[len(fields)-1]
	}
	if p.Version = r.Version; !p.Exact() {
		r.Version = ""
	}
	return r, nil
}

func (in *Installer) searched() string {
	return cmp.Or(in.Spec.Env["PATH"], in.Spec.Inherited["PATH"], os.Getenv("PATH"))
}

// command is the entry's launcher with its flags, and then args.
func (in *Installer) command(args ...string) proc.Spec {
	spec := in.Spec
	spec.Command, _ = proc.LookPath(spec.Command, spec.Dir, in.searched())
	spec.Command = cmp.Or(spec.Command, in.Spec.Command) // its start says why there is none
	spec.Args = slices.Concat(in.Package.Flags, args)
	spec.Dir = cmp.Or(in.Project, spec.Inherited["HOME"], os.Getenv("HOME"))
	if in.Home != "" || isMissing(spec.Dir) {
		spec.Dir = "/"
	}
	spec.Env = make(map[string]string)
	for name, value := range in.Registry {
		if in.Home == "" || !strings.Contains(value, "@") { // a confined package gets no password
			spec.Env[name] = value
		}
	}
	maps.Copy(spec.Env, in.Spec.Env)
	if in.Home != "" { // it reaches hosts that the server does not, so it gets neither its secrets nor its word
		maps.DeleteFunc(spec.Env, func(name, _ string) bool { return !isSetting(name) && name != "PATH" })
		spec.Env["npm_config_userconfig"] = os.DevNull
		spec.Env["npm_config_audit"] = "false"
		spec.Env["UV_NO_CONFIG"] = "1"
	}
	return spec
}

func (in *Installer) lastLine(ctx context.Context, spec proc.Spec, needs ...string) (string, error) {
	printed, err := in.Run(ctx, spec, needs...)
	if err != nil {
		return "", fmt.Errorf("%s could not get %s: %w", in.Package.Launcher, in.Package.Spec, err)
	}
	printed = strings.TrimRight(printed, "\n")
	return printed[strings.LastIndexByte(printed, '\n')+1:], nil
}

// npxFolder has to be known before npx runs, as it may replace what is there. Its name is as in npm's libnpmexec.
func (in *Installer) npxFolder(ctx context.Context) (string, error) {
	cache, err := in.lastLine(ctx, in.command("-c", `printf '\n%s' "$npm_config_cache"`))
	if ctx.Err() == nil && !filepath.IsAbs(cache) {
		err = errors.Join(ErrUnknownLauncher, err)
	}
	sum := sha512.Sum512([]byte(in.Package.Spec))
	return filepath.Join(cache, "_npx", hex.EncodeToString(sum[:8])), err
}

// ErrUnknownLauncher is of a program that has a launcher's name, and does not answer as that does.
var ErrUnknownLauncher = errors.New("its launcher does not say where it installs")

// npmVersion returns that of the named package, if program is a link into it.
func npmVersion(program, name string) string {
	script, _ := filepath.EvalSymlinks(program)
	above, _, found := strings.Cut(script, "/node_modules/"+name+"/")
	manifest := filepath.Join(above, "node_modules", name, "package.json")
	if info, err := os.Lstat(manifest); !found || err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := os.ReadFile(manifest)
	if rawjson.CheckSyntax(data) != nil {
		return ""
	}
	return rawjson.Text(data, "version")
}

func (in *Installer) nodeABI(ctx context.Context) (string, error) {
	spec := in.command()
	spec.Command, spec.Args = "node", []string{"-p", "process.versions.modules"}
	if in.Home == "" {
		spec.Dir = in.Spec.Dir // by which a version manager chooses
	}
	return in.lastLine(ctx, spec)
}

// rebuildForNode is what npx leaves undone when another version of Node comes to run a package.
func (in *Installer) rebuildForNode(ctx context.Context, r *record) error {
	if r.NodeABI == "" {
		return nil
	}
	abi, err := in.nodeABI(ctx)
	if err != nil || abi == r.NodeABI {
		return err
	}
	in.Installing()
	r.Damaged = true
	return in.install(ctx, r, false)
}

// Newest asks the registry for the package's latest version.
func (in *Installer) Newest(ctx context.Context) (string, error) {
	p := in.Package
	spec := in.command("--from", p.Name+"@latest", "python", "-I", "-c", reportForUVX, p.Program, p.Name)
	if p.Launcher == launcher.NPX {
		// With its usual cache, npm passes off an old answer when the registry is out of reach.
		const emptyCache = `cache=$(mktemp -d) && trap 'rm -rf "$cache"' EXIT && `
		spec = in.command("-c", emptyCache+`npm view --cache "$cache" `+p.Name+" version")
	}
	maps.Copy(spec.Env, impatient)
	line, err := in.lastLine(ctx, spec)
	if p.Version = line[strings.LastIndexByte(line, '\t')+1:]; err == nil && !p.Exact() {
		err = fmt.Errorf("the registry names no latest version of %s", p.Name)
	}
	return p.Version, err
}
