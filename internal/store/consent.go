package store

import (
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/glob"
)

// Token returns the HTTP endpoint's token, making one the first time.
func (d Dir) Token() (string, error) {
	token, err := load[string](d.Path("token.json"))
	if err != nil || token != "" {
		return token, err
	}
	err = update(d.Path("token.json"), func(stored *string) error {
		*stored = cmp.Or(*stored, "mcpb_"+rand.Text())
		token = *stored
		return nil
	})
	return token, err
}

// IsToken reports whether that is the one that [Dir.Token] has made.
func (d Dir) IsToken(token string) bool {
	stored, _ := load[string](d.Path("token.json")) // an endpoint cannot start on an unreadable one
	return stored != "" && stored == token
}

// Grants are the "always" answers. They implement [tool.GrantStore].
type Grants struct{ path string }

// In format version 1 a grant had no profile and no definition. It is read and kept as it is.
type storedGrants []tool.Grant

func (storedGrants) formatVersion() int { return 2 }

// Grants returns the "always" answers.
func (d Dir) Grants() Grants { return Grants{d.Path("grants.json")} }

// List returns every grant.
func (g Grants) List() ([]tool.Grant, error) { return load[storedGrants](g.path) }

// Has reports whether grant was given.
func (g Grants) Has(grant tool.Grant) bool {
	all, _ := g.List() // unreadable grants are none
	return slices.Contains(all, grant)
}

// Add saves grant.
func (g Grants) Add(grant tool.Grant) error {
	return update(g.path, func(all *storedGrants) error {
		if !slices.Contains(*all, grant) {
			*all = append(*all, grant)
		}
		return nil
	})
}

// Revoke withdraws the grants for tools that match a glob, and returns how many there were.
func (g Grants) Revoke(pattern string) (n int, err error) {
	err = update(g.path, func(all *storedGrants) error {
		before := len(*all)
		*all = slices.DeleteFunc(*all, func(grant tool.Grant) bool { return glob.Match(pattern, grant.Tool) })
		n = before - len(*all)
		return nil
	})
	return n, err
}
