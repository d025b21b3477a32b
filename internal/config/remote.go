package config

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// completeRemote fills in and checks what only a server with a URL has.
func (x *expansion) completeRemote(cfg *mcpclient.Config, e Entry) {
	cfg.TLS = e.TLS
	for _, file := range []*string{&cfg.TLS.CA, &cfg.TLS.Cert, &cfg.TLS.Key} {
		// A clone in the caller's directory must not be able to plant an authority.
		if *file = x.withHome(*file); *file != "" && !filepath.IsAbs(*file) {
			*file = filepath.Join(x.folder, *file)
		}
	}
	if e.HeadersHelper != "" {
		x.addHelper(cfg, e)
	}
	if x.err != nil {
		return
	}
	if err := checkURL(cfg.URL); err != nil {
		x.fail(err)
	}
	for name, value := range cfg.Headers {
		value = strings.TrimSpace(value)
		cfg.Headers[name] = value
		if strings.ContainsAny(name, " :") || strings.ContainsFunc(name+value, unicode.IsControl) {
			x.fail(fmt.Errorf("the header %q holds a line break or another character that HTTP forbids", name))
		}
	}
}

func checkURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New(`its "url" must start with http:// or https:// and name a host`)
	}
	return nil
}

// checkWrittenURL checks a URL that needs no variables.
func checkWrittenURL(text string) error {
	if text == "" || strings.Contains(text, "${") {
		return nil
	}
	return checkURL(text)
}

var shellVariable = lazyRegexp(`\$\{?([A-Za-z_]\w*)`)

// addHelper gives the headers helper the variables that it names through its
// environment. No value is written into its text, where it could become code.
func (x *expansion) addHelper(cfg *mcpclient.Config, e Entry) {
	cfg.HeadersHelper = strings.ReplaceAll(e.HeadersHelper, "${env:", "${")
	// As with a hook, a clone in the caller's directory must not be able to plant the program.
	cfg.Dir = x.folder
	if e.Cwd != "" {
		cfg.Dir = x.path(e.Cwd)
	}
	if cfg.Env == nil {
		cfg.Env = make(map[string]string)
	}
	for _, match := range shellVariable().FindAllStringSubmatch(cfg.HeadersHelper, -1) {
		name := match[1]
		if _, given := cfg.Env[name]; given || x.shellHas(name) {
			continue
		}
		if value, builtIn := x.builtIn(name); builtIn {
			cfg.Env[name] = value
		} else if value, set := x.lookup(name); set {
			cfg.Env[name] = value
		}
	}
}

// shellHas reports whether a helper's shell has the variable without our help.
func (x *expansion) shellHas(name string) bool {
	inherited := x.env.Inherited
	if inherited == nil {
		inherited = proc.Inherited()
	}
	_, has := inherited[name]
	return has || slices.Contains([]string{"PWD", "OLDPWD", "SHLVL", "_"}, name)
}
