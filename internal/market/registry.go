// Package market turns a server of an MCP registry, or an .mcpb bundle, into an ordinary config entry.
// Begin at [Registry.Search] and [Form.From]. All that it reads is a stranger's text.
package market

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// A Registry is the base URL of an MCP registry.
type Registry string

// Official is the registry of the MCP project.
const Official Registry = "https://registry.modelcontextprotocol.io"

const (
	mostPages      = 5
	maxAnswerBytes = 16 << 20
)

// A Listing is a server, and the registry's word on it.
type Listing struct {
	Server Server `json:"server"`
	Meta   struct {
		Official struct {
			Status string `json:"status"`
		} `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
}

// Deprecated reports whether its publisher advises against it.
func (l Listing) Deprecated() bool { return l.Meta.Official.Status == "deprecated" }

// Search returns the servers that have one of the words in their name, which is all that a registry searches,
// and the others in their name, title or description. more is true if the registry had more than was read.
func (r Registry) Search(ctx context.Context, words []string) (found []Listing, more bool, err error) {
	byName := make(map[string]Listing)
	for _, word := range words {
		query := url.Values{"search": {word}, "version": {"latest"}, "limit": {"100"}}
		for range mostPages {
			var page struct {
				Servers  []Listing `json:"servers"`
				Metadata struct {
					Next string `json:"nextCursor"`
				} `json:"metadata"`
			}
			if err := r.read(ctx, "?"+query.Encode(), "servers", &page); err != nil {
				return nil, false, fmt.Errorf(`%w; try again, or check the "registry" setting`, err)
			}
			for _, listing := range page.Servers {
				if listing.Server.mentions(words) {
					byName[listing.Server.Name] = listing
				}
			}
			query.Set("cursor", page.Metadata.Next)
			if page.Metadata.Next == "" {
				break
			}
		}
		more = more || query.Get("cursor") != ""
	}
	inOrder := func(a, b Listing) int { return strings.Compare(a.Server.Name, b.Server.Name) }
	return slices.SortedFunc(maps.Values(byName), inOrder), more, nil
}

func (r Registry) get(ctx context.Context, spec string) (listing Listing, err error) {
	name, version, _ := strings.Cut(spec, "@")
	path := "/" + url.PathEscape(name) + "/versions/" + url.PathEscape(cmp.Or(version, "latest"))
	if err := r.read(ctx, path, "server", &listing); err != nil {
		return listing, fmt.Errorf("cannot get %q: %w; `mcpbridge find WORDS` gives its servers' names", spec, err)
	}
	return listing, nil
}

// read decodes an answer, which must have the key.
func (r Registry) read(ctx context.Context, path, key string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	data, err := download(ctx, strings.TrimRight(string(r), "/")+"/v0.1/servers"+path, maxAnswerBytes)
	if err != nil {
		return fmt.Errorf("the registry at %s: %w", hostOf(string(r)), err)
	}
	if rawjson.Unmarshal(data, into) != nil || rawjson.Get(data, key) == nil {
		return fmt.Errorf("%s does not answer as an MCP registry", hostOf(string(r)))
	}
	return nil
}

func download(ctx context.Context, address string, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, safetext.WithoutURL(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, safetext.WithoutURL(err)
	}
	defer response.Body.Close()
	if status := response.StatusCode; status != http.StatusOK {
		return nil, fmt.Errorf("it answered %d %s", status, http.StatusText(status))
	}
	return readAtMost(response.Body, limit)
}

func readAtMost(from io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	return data, err
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}
