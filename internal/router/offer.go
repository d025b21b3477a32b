package router

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// offerOf returns as much of c's offer as the entry takes.
func (e *entry) offerOf(c *tool.Caller) tool.Offer {
	if c.Offer == nil {
		return tool.Offer{}
	}
	offer := c.Offer()
	if !e.spec.TakesRoots {
		offer.Roots = ""
	}
	offer.NoQuestions = offer.NoQuestions && e.spec.Connected
	return offer
}

// withOffer returns cfg as it is started for a caller with that offer. It looks at files.
func (e *entry) withOffer(cfg mcpclient.Config, offer tool.Offer) mcpclient.Config {
	cfg.NoQuestions = offer.NoQuestions
	if offer.Extensions != "" {
		cfg.Extensions = json.RawMessage(offer.Extensions)
	}
	if !e.spec.TakesRoots {
		return cfg
	}
	uri := url.URL{Scheme: "file", Path: e.spec.Root}
	roots := []json.RawMessage{rawjson.With(nil, "uri", rawjson.String(uri.String()))}
	if offer.Roots != "" {
		roots = rawjson.List(json.RawMessage(offer.Roots))
	}
	home := cmp.Or(cfg.Inherited["HOME"], os.Getenv("HOME"))
	roots = slices.DeleteFunc(roots, func(root json.RawMessage) bool { return holds(rootPath(root), home) })
	cfg.Roots = rawjson.Array(roots...)
	return cfg
}

// rootPath returns a root's folder. Servers take a bare path for one too.
func rootPath(root json.RawMessage) string {
	uri := rawjson.Text(root, "uri")
	if parsed, err := url.Parse(uri); err == nil && parsed.Scheme == "file" {
		return parsed.Path
	}
	return uri
}

// holds reports whether folder is home, or above it. So does one that is not named.
func holds(folder, home string) bool {
	resolved := func(path string) string {
		target, _ := filepath.EvalSymlinks(path)
		return strings.TrimSuffix(cmp.Or(target, path), "/") + "/"
	}
	return folder == "" || strings.HasPrefix(resolved(home), resolved(folder))
}

// TakesRoots reports whether one of the servers that c sees is told a caller's roots.
func (r *Router) TakesRoots(c *tool.Caller) bool {
	entries := *r.entries.Load()
	return slices.ContainsFunc(r.Gate.Servers(c), func(name string) bool {
		return entries[name] != nil && entries[name].spec.TakesRoots
	})
}
