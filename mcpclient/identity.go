package mcpclient

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/sandbox"
	"github.com/mcpbridge/mcpbridge/internal/stamp"
)

// An identity is equal for configs that one process or session can serve.
type identity struct {
	// digest stands for the name, program, arguments, directory, variables and launcher settings,
	// or for the name, URL, headers, sign-in, and TLS and proxy settings. It names the saved listing.
	digest string
	// anyDir is the digest without the directory.
	anyDir string
	// plain names the listing that stands in for this one's, if that is for a client with other capabilities.
	plain string
	roots string
	// folder tells the working directory from a later one at the same path.
	folder stamp.Stamp
	// umask is "" for this process's, and where no process is started.
	umask    string
	shielded bool
	// home is that of a confined server.
	home sandbox.Key
	// private is [ShareOptions.Private].
	private string
}

// identity looks at files.
func (c Config) identity() identity {
	program := ""
	if c.Command != "" {
		program, _ = c.program() // a start says why there is none
	}
	id := identity{
		digest:   c.digest(program, c.Dir),
		anyDir:   c.withoutDir().digest(program, ""),
		roots:    string(c.Roots),
		folder:   stamp.Folder(c.Dir),
		shielded: c.Shielded && c.Command != "",
	}
	if c.Sandbox != nil {
		id.home = c.sandboxKey()
		id.home.Cached = "" // which only says where to look for it at first
	}
	if c.Umask != nil && (c.Command != "" || c.HeadersHelper != "") {
		id.umask = c.Umask.String()
	}
	if c.Extensions != nil || c.NoQuestions {
		c.Extensions, c.NoQuestions = nil, false
		id.plain = c.digest(program, c.Dir)
		if c.ListsAlike {
			id.plain = c.withoutDir().digest(program, "")
		}
	}
	return id
}

// withoutDir leaves out the arguments and variables that only say where a server runs, if its tools do not depend on that.
func (c Config) withoutDir() Config {
	if c.ListsAlike {
		c.Args = slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool { return arg == c.Dir })
		c.Env = maps.Clone(c.Env)
		maps.DeleteFunc(c.Env, func(_, value string) bool { return value == c.Dir })
	}
	return c
}

// digest must stay as it is from release to release, or saved listings are lost.
func (c Config) digest(program, dir string) string {
	env := maps.Clone(c.Env)
	delete(env, "PATH") // each shell has its own; what counts is the program that it leads to
	var parts string
	switch {
	case c.Broken != nil:
		parts = rand.Text() // its message is its own
	case c.URL != "":
		parts = fmt.Sprintf("url %q %q %#v %t %q %q",
			c.URL, c.Headers, c.OAuth, c.SSE, c.TLS, proc.Settings(c.inherited()))
		if c.inSession {
			parts += " in a session"
		}
		if c.HeadersHelper != "" {
			parts += fmt.Sprintf(" %q %q %q", c.HeadersHelper, dir, env)
		}
		if c.Project != "" && c.mayUseOAuth() { // another account may have other tools
			parts += fmt.Sprintf(" signed in for %q", c.Project)
		}
	case c.Serve != nil:
		parts = fmt.Sprintf("built-in %q", dir)
	default:
		settings := proc.Settings(c.inherited())
		maps.Copy(settings, env)
		parts = fmt.Sprintf("command %q %q %q %q %q", filepath.Base(c.Command), program, c.Args, dir, settings)
		if c.Sandbox != nil {
			parts += fmt.Sprintf(" in a sandbox %q", *c.Sandbox)
		}
	}
	if c.Roots != nil || c.Extensions != nil || c.NoQuestions {
		parts += fmt.Sprintf(" offered %t %s %t", c.Roots != nil, c.Extensions, c.NoQuestions)
	}
	return digest(c.Name + "\x00" + parts)
}

// fileStamps changes when the program does, or a regular file that the arguments name.
func (c Config) fileStamps() string {
	if c.Command == "" {
		return ""
	}
	program, _ := c.program()
	stamps := stamp.File(program).String()
	for _, path := range c.argumentPaths() {
		stamps += " " + stamp.File(path).String()
	}
	return digest(stamps)
}

// argumentPaths reads each argument, or the value of its flag, as a path.
func (c Config) argumentPaths() (paths []string) {
	for _, arg := range c.Args {
		if _, value, found := strings.Cut(arg, "="); found && strings.HasPrefix(arg, "-") {
			arg = value
		}
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(c.Dir, arg)
		}
		paths = append(paths, arg)
	}
	return paths
}

func (c Config) inherited() map[string]string {
	if c.Inherited == nil {
		return proc.Inherited()
	}
	return c.Inherited
}

// program returns the file that Command names. Links among its folders are
// followed, since version managers give each shell a link of its own. A link in
// place of the file is not, since a Python environment is known by that link.
func (c Config) program() (string, error) {
	searched, own := c.Env["PATH"]
	if !own {
		searched = c.inherited()["PATH"]
	}
	path, err := proc.LookPath(c.Command, c.Dir, searched)
	if err != nil {
		return c.Command, err
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return c.Command, err
	}
	return filepath.Join(folder, filepath.Base(path)), nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
