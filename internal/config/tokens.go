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
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// A tokenDigest is a profile's token as a digest, so that comparing takes the same time for every length.
type tokenDigest struct {
	digest  [sha256.Size]byte
	profile string
}

// ProfileOf returns the name of the profile that has that token, or "".
func (c *Config) ProfileOf(token string) (name string) {
	digest := sha256.Sum256([]byte(token))
	for _, key := range c.tokens {
		if subtle.ConstantTimeCompare(digest[:], key.digest[:]) == 1 {
			name = key.profile
		}
	}
	return name
}

// ProfileToken returns a profile's token. If the config gives it none, one is made and stored.
func (c *Config) ProfileToken(name string, state store.Dir) (string, error) {
	p := c.Profiles[name]
	switch {
	case p == nil:
		names := strings.Join(slices.Sorted(maps.Keys(c.Profiles)), ", ")
		return "", tool.Usagef(`no profile is named %q; the config's "profiles" are: %s`, name, cmp.Or(names, "none"))
	case p.TokenFault != nil:
		return "", tool.Usagef("%s: profile %q has no token: %w", p.File, name, p.TokenFault)
	case p.Token != "":
		return p.Token, nil
	}
	return state.ProfileToken(p.id(name))
}

func (p *PlacedProfile) id(name string) store.ProfileID {
	return store.ProfileID{File: tokenHome(p.File), Name: name}
}

// tokenHome names a config file in the same way, whichever link led to its folder.
func tokenHome(path string) string {
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

func (l *loader) placeProfile(profile Profile, file *File) *PlacedProfile {
	placed := &PlacedProfile{Profile: profile, Ceilings: profile.Limits.forAgent(), File: file.Path}
	if profile.WrittenToken == nil {
		return placed
	}
	x := &expansion{
		base:      baseOf(file.Path),
		home:      cmp.Or(l.env.Inherited["HOME"], home()),
		env:       l.env,
		variables: make(map[string]string),
	}
	placed.Token, placed.TokenFault = x.token(file.ownSyntax(*profile.WrittenToken, plain, false))
	l.note(x)
	return placed
}

// token expands a token. One with a part missing has no value, since the rest could be guessed.
func (x *expansion) token(written string) (string, error) {
	var empty error
	token := strings.TrimSpace(reference().ReplaceAllStringFunc(written, func(whole string) string {
		match := reference().FindStringSubmatch(whole)
		value := x.value(whole, match[1], match[2], match[3])
		if strings.TrimSpace(value) == "" || value == whole {
			empty = fmt.Errorf("%s has no value; give it one where the daemon starts", whole)
		}
		return value
	}))
	if empty != nil {
		return "", empty
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", errors.New("it has characters that cannot go in a header; choose another")
	}
	return token, nil
}

// addTokens gives profiles their stored tokens, and checks that every token means one thing.
func (l *loader) addTokens(state store.Dir) error {
	stored := l.storedTokens(state)
	owners := make(map[string]string)
	for _, name := range slices.Sorted(maps.Keys(l.Profiles)) {
		p := l.Profiles[name]
		if p.WrittenToken == nil {
			p.Token = stored[p.id(name)]
		}
		if p.TokenFault != nil {
			l.Remarks = append(l.Remarks, fmt.Sprintf("%s: profile %q has no token: %v", p.File, name, p.TokenFault))
		}
		if p.Token == "" {
			continue
		}
		if other, taken := owners[p.Token]; taken {
			return tool.Usagef("%s: the profiles %q and %q have the same token; give each its own", p.File, other, name)
		}
		if p.Token == strings.TrimSpace(os.Getenv("MCPBRIDGE_TOKEN")) || state.IsToken(p.Token) {
			return tool.Usagef("%s: profile %q has the daemon's own token, which reaches everything; give it another",
				p.File, name)
		}
		owners[p.Token] = name
		l.tokens = append(l.tokens, tokenDigest{digest: sha256.Sum256([]byte(p.Token)), profile: name})
	}
	return nil
}

// storedTokens returns the tokens that were made for profiles. Those of profiles that
// have left their files are deleted, so that a later profile of that name does not revive them.
func (l *loader) storedTokens(state store.Dir) map[store.ProfileID]string {
	stored, err := state.ProfileTokens()
	for id := range stored {
		profiles, read := l.profilesIn[id.File]
		if p, defined := profiles[id.Name]; read && (!defined || p.WrittenToken != nil) {
			err = errors.Join(err, state.DeleteProfileToken(id))
		}
	}
	if len(l.Profiles) == 0 {
		return nil
	}
	if err != nil {
		l.Notices = append(l.Notices, "the profiles' stored tokens: "+err.Error())
	}
	l.Files = append(l.Files, state.ProfileTokensFile())
	return stored
}
