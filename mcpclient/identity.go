package mcpclient

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path/filepath"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/stamp"
)

// An identity is equal for configs that one process or session can serve.
type identity struct {
	// digest stands for the name, program, arguments, directory, variables and
	// launcher settings, or for the name, URL, headers, sign-in, and TLS and proxy settings.
	digest string
	// folder tells the working directory from a later one at the same path.
	folder stamp.Stamp
	// private is [Terms.Private].
	private string
}

func (c Config) identity() identity {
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
			parts += fmt.Sprintf(" %q %q %q", c.HeadersHelper, c.Dir, c.Env)
		}
	case c.Serve != nil:
		parts = fmt.Sprintf("built-in %q", c.Dir)
	default:
		program, _ := c.program() // a start says why there is none
		settings := proc.Settings(c.inherited())
		maps.Copy(settings, c.Env)
		parts = fmt.Sprintf("command %q %q %q %q %q", filepath.Base(c.Command), program, c.Args, c.Dir, settings)
		if c.Sandbox != nil {
			parts += fmt.Sprintf(" in a sandbox %q", *c.Sandbox)
		}
	}
	return identity{digest: digest(c.Name + "\x00" + parts), folder: stamp.Folder(c.Dir)}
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

// Installed reports whether the config's program can be found. It is true of a config that needs none.
func (c Config) Installed() bool {
	if c.Command == "" {
		return true
	}
	_, err := c.program()
	return err == nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
