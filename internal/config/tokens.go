package config

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// Tokens are the profiles' keys for the endpoint, as one caller has them.
type Tokens struct {
	config *Config
	byName map[string]string
	// Faults say why a profile's written token has no value.
	Faults map[string]error
}

// Tokens gives each profile the token that is written for it, or else the stored one.
// A stored token whose profile is absent means nothing, and stays stored.
func (c *Config) Tokens(env *environ.Environment) (*Tokens, error) {
	t := &Tokens{config: c, byName: make(map[string]string), Faults: make(map[string]error)}
	if len(c.Profiles) == 0 {
		return t, nil
	}
	c.resolver.files.Watch(c.resolver.state.ProfileTokensFile())
	stored, storeErr := c.resolver.state.ProfileTokens()
	for name, p := range c.Profiles {
		token, err := stored[p.ID(name)], storeErr
		if p.WrittenToken != nil {
			token, err = p.place.expansion(c.resolver.valuesOf(env, p.place)).token(*p.WrittenToken)
		}
		t.byName[name] = token
		if err != nil {
			t.Faults[name] = fmt.Errorf("%s: profile %q has no token: %w", p.File, name, err)
		}
	}
	return t, c.checkTokens(t.byName, env.Variables["MCPBRIDGE_TOKEN"])
}

// ProfileOf returns the name of the profile that has that token, or "". It takes as long for any token.
func (t *Tokens) ProfileOf(token string) (found string) {
	given := sha256.Sum256([]byte(token))
	for name, known := range t.byName {
		digest := sha256.Sum256([]byte(known))
		if subtle.ConstantTimeCompare(given[:], digest[:]) == 1 && known != "" {
			found = name
		}
	}
	return found
}

// Of returns a profile's token. If it has none, one is made and stored.
func (t *Tokens) Of(name string) (string, error) {
	p, err := t.config.Profile(name)
	switch {
	case err != nil:
		return "", err
	case t.Faults[name] != nil:
		return "", tool.UsageError{Err: t.Faults[name]}
	case t.byName[name] != "":
		return t.byName[name], nil
	}
	return t.config.resolver.state.ProfileToken(p.ID(name))
}

// Profile returns the profile of that name.
func (c *Config) Profile(name string) (*PlacedProfile, error) {
	if c.Profiles[name] == nil {
		names := strings.Join(slices.Sorted(maps.Keys(c.Profiles)), ", ")
		return nil, tool.Usagef(`no profile is named %q; the config's "profiles" are: %s`, name, cmp.Or(names, "none"))
	}
	return c.Profiles[name], nil
}

// ID names the profile in the store.
func (p *PlacedProfile) ID(name string) store.ProfileID { return ProfileID(p.File, name) }

// ProfileID names a file's profile in the same way, whichever link led to the file's folder.
func ProfileID(file, name string) store.ProfileID {
	return store.ProfileID{File: filepath.Join(Resolved(filepath.Dir(file)), filepath.Base(file)), Name: name}
}

func placeProfile(profile Profile, file *File, at place) *PlacedProfile {
	if profile.WrittenToken != nil {
		profile.WrittenToken = new(file.Foreign().OwnSyntax(*profile.WrittenToken, foreign.Plain, false))
	}
	return &PlacedProfile{Profile: profile, Ceilings: profile.Limits.forAgent(), File: file.Path, place: at}
}

// token expands a token. One with a part missing has no value, since the rest could be guessed.
func (x *expansion) token(written string) (string, error) {
	if empty := x.emptyReference(written); empty != "" {
		return "", fmt.Errorf("%s has no value; give it one where the daemon starts, or with `mcpbridge secret set`", empty)
	}
	token := strings.TrimSpace(x.expand(written))
	if strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", errors.New("it has characters that cannot go in a header; choose another")
	}
	return token, nil
}

// checkWrittenTokens finds what is wrong with the tokens for every caller.
func (c *Config) checkWrittenTokens() error {
	written := make(map[string]string)
	for name, p := range c.Profiles {
		if p.WrittenToken != nil {
			written[name] = strings.TrimSpace(*p.WrittenToken)
		}
	}
	return c.checkTokens(written, os.Getenv("MCPBRIDGE_TOKEN"))
}

// checkTokens makes sure that every token means one thing.
func (c *Config) checkTokens(byName map[string]string, daemons string) error {
	owners := make(map[string]string)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		token, file := byName[name], c.Profiles[name].File
		if token == "" {
			continue
		}
		if other, taken := owners[token]; taken {
			return tool.Usagef("%s: the profiles %q and %q have the same token; give each its own", file, other, name)
		}
		if token == strings.TrimSpace(daemons) || c.resolver.state.IsToken(token) {
			own := errors.New("it has the daemon's own token, which reaches everything; give it another")
			return tool.Usagef("%s: %w", file, &policy.ProfileError{Profile: name, Err: own})
		}
		owners[token] = name
	}
	return nil
}
