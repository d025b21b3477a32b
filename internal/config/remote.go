package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/mcpbridge/mcpbridge/internal/launcher"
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
		shown := name[:max(0, strings.IndexAny(name+" ", " :"))] // the rest may be its value
		if strings.ContainsAny(name, " :") || strings.ContainsFunc(name+value, unicode.IsControl) {
			x.fail(fmt.Errorf("the header %q holds a line break, or its name a colon or a space, which HTTP forbids", shown))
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

// addHelper gives the headers helper the variables that it names.
func (x *expansion) addHelper(cfg *mcpclient.Config, e Entry) {
	cfg.HeadersHelper = strings.ReplaceAll(e.HeadersHelper, "${env:", "${")
	// As with a hook, a clone in the caller's directory must not be able to plant the program.
	cfg.Dir = x.folder
	if e.Cwd != "" {
		cfg.Dir = x.path(e.Cwd)
	}
	has := make(map[string]string)
	maps.Copy(has, cfg.Inherited)
	maps.Copy(has, cfg.Env)
	named, err := launcher.ShellVariables(cfg.HeadersHelper, has, func(name string) (string, bool, error) {
		if value, builtIn := x.builtIn(name); builtIn {
			return value, true, nil
		}
		hasDefault := strings.Contains(cfg.HeadersHelper, "${"+name+":-")
		return x.lookup(name, hasDefault)
	})
	if err != nil {
		x.fail(err)
		return
	}
	maps.Copy(named, cfg.Env)
	cfg.Env = named
}
