package config

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// An expansion turns one entry into a server that can be started.
type expansion struct {
	base   string // where relative paths start
	folder string // the base of the file itself, even where base is the caller's directory
	home   string
	env    Env

	variables map[string]string // all that were looked up
	files     []string          // that the outcome depends on
	secrets   []string
	// followsCaller is true if the sandbox that a project's entry is held to depends on the caller's directory.
	followsCaller bool
	usesBase      bool
	err           error
}

func (x *expansion) lookup(name string) (string, bool) {
	value, set := x.env.Lookup(name)
	x.variables[name] = value
	return value, set
}

var reference = lazyRegexp(`\$\{(?:(env|input|file):)?([^{}]+?)(:-[^{}]*)?\}`)

// server expands e. With own set, the entry is in the user's config, and runs
// in the caller's directory only if it refers to that.
func (x *expansion) server(e Entry, own bool) mcpclient.Config {
	writtenSandbox := e.Sandbox
	e = e.clone()
	wrapper := strings.Contains(e.Command+" "+strings.Join(e.Args, " "), "mcp-remote")
	e.eachText(func(text *string, inArgs bool) {
		if !strings.Contains(*text, "${") {
			return
		}
		*text = reference().ReplaceAllStringFunc(*text, func(whole string) string {
			match := reference().FindStringSubmatch(whole)
			// The program itself may expand a variable that its own env gives it.
			if _, given := e.Env[match[2]]; inArgs && given && match[1]+match[3] == "" {
				if _, set := x.lookup(match[2]); wrapper || !set {
					return whole
				}
			}
			return x.value(whole, match[1], match[2], match[3])
		})
	})
	x.expandTildes(&e)
	cfg := mcpclient.Config{
		Name:      e.Name,
		Command:   x.withHome(e.Command),
		Args:      e.Args,
		Env:       x.environment(e),
		Inherited: x.env.Inherited,
		URL:       e.URL,
		Headers:   e.Headers,
		OAuth:     e.OAuth,
		Parallel:  e.Parallel,
		SSE:       e.Type == "sse",
	}
	cfg.Sandbox = x.sandbox(writtenSandbox, e.Sandbox)
	if e.URL != "" {
		x.completeRemote(&cfg, e)
	} else {
		cfg.Dir = x.workingDir(e, own)
	}
	slices.Sort(x.secrets)
	cfg.Secrets = x.secrets
	cfg.Broken = x.err
	return cfg
}

func (x *expansion) workingDir(e Entry, own bool) string {
	switch {
	case e.Cwd != "":
		return x.path(e.Cwd)
	case x.usesBase || !own || x.relative(e):
		return x.path(".")
	case exists(x.home):
		return x.home
	}
	return "/"
}

// builtIn gives the variables that do not come from the environment.
func (x *expansion) builtIn(name string) (value string, known bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot":
		return x.path("."), true
	case "workspaceFolderBasename":
		return filepath.Base(x.path(".")), true
	case "userHome":
		return x.home, true
	case "pathSeparator", "/":
		return "/", true
	}
	return "", false
}

func (x *expansion) value(whole, kind, name, fallback string) string {
	if kind == "" {
		if value, known := x.builtIn(name); known {
			return value
		}
	}
	notWord := func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
	}
	switch {
	case kind == "file":
		text := strings.TrimSpace(string(x.read(name)))
		x.secrets = append(x.secrets, text)
		return text
	case kind == "input":
		name = strings.ToUpper(strings.Join(strings.FieldsFunc(name, notWord), "_"))
	case strings.ContainsFunc(name, notWord) || name[0] <= '9':
		return whole // for a shell
	}
	value, set := x.lookup(name)
	x.secrets = append(x.secrets, value)
	if value == "" && fallback != "" {
		return fallback[len(":-"):]
	}
	if !set {
		x.fail(fmt.Errorf("the variable %s is not set; export it, or write ${%[1]s:-default}", name))
	}
	return value
}

// fail keeps the same fault of several, whichever order they are found in.
func (x *expansion) fail(err error) {
	if x.err == nil || err.Error() < x.err.Error() {
		x.err = err
	}
}

func (x *expansion) path(path string) string {
	path = x.withHome(path)
	if filepath.IsAbs(path) {
		return path
	}
	x.usesBase = true
	return filepath.Join(x.base, path)
}

func (x *expansion) read(name string) []byte {
	path := x.path(name)
	x.files = append(x.files, path)
	if x.env.Patient && lacking(path) {
		reappears(path)
	}
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = safetext.Decode(data)
	}
	if err != nil {
		x.fail(fmt.Errorf("cannot read %s: %w", name, err))
	}
	return data
}

func (x *expansion) environment(e Entry) map[string]string {
	if e.EnvFile == "" {
		return e.Env
	}
	env, err := godotenv.Parse(bytes.NewReader(x.read(e.EnvFile)))
	if err != nil { // its message would quote the file
		x.fail(fmt.Errorf("%s is not made of NAME=value lines; correct it", e.EnvFile))
		return nil
	}
	maps.Copy(env, e.Env)
	return env
}

// relative reports whether the command or an argument is a path from the base.
func (x *expansion) relative(e Entry) bool {
	dotted := func(word string) bool {
		_, value, _ := strings.Cut(word, "=")
		first, _, _ := strings.Cut(cmp.Or(value, word), "/")
		return first == "." || first == ".."
	}
	return strings.Contains(e.Command, "/") && !filepath.IsAbs(x.withHome(e.Command)) ||
		slices.ContainsFunc(slices.Collect(maps.Values(e.Env)), dotted) ||
		slices.ContainsFunc(e.Args, func(arg string) bool {
			return dotted(arg) || arg != "" && arg[0] != '-' && !filepath.IsAbs(arg) && exists(filepath.Join(x.base, arg))
		})
}
