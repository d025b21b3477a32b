package store

import (
	"errors"
	"io/fs"
	"os"

	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// SignIns are OAuth tokens, one file for each [oauth.Client.Key]. They implement [oauth.Store].
// In format version 1 the key was the server's URL, and before version 3 none was a project's.
type SignIns struct{ dir Dir }

// SignIns returns the OAuth tokens.
func (d Dir) SignIns() SignIns { return SignIns{d} }

type storedSignIn oauth.SignIn

func (storedSignIn) formatVersion() int { return 3 }

func (s SignIns) path(key string) string {
	return s.dir.Path("signins", Digest([]byte(key))[:32]+".json")
}

// Load implements [oauth.Store].
func (s SignIns) Load(key string) (oauth.SignIn, error) {
	stored, err := load[storedSignIn](s.path(key))
	return oauth.SignIn(stored), err
}

// Update implements [oauth.Store].
func (s SignIns) Update(key string, change func(*oauth.SignIn) error) error {
	return update(s.path(key), func(stored *storedSignIn) error { return change((*oauth.SignIn)(stored)) })
}

// HasVersion1 reports whether a sign-in is still stored under url alone.
func (s SignIns) HasVersion1(url string) bool {
	_, err := os.Stat(s.path(url))
	return err == nil
}

// MoveVersion1 gives the sign-in under url to key, unless that has a token of its own.
// It renames the file, so wherever a crash falls, exactly one file has the refresh token.
func (s SignIns) MoveVersion1(url, key string) error {
	return s.withVersion1(url, func(old oauth.SignIn) error {
		held, err := lock(s.path(key))
		if err != nil {
			return err
		}
		defer held.Close()
		current, err := s.Load(key)
		if err != nil {
			return err
		}
		if current.Token != nil || old.Token == nil {
			return os.Remove(s.path(url))
		}
		if err := os.Rename(s.path(url), s.path(key)); err != nil {
			return err
		}
		return save(s.path(key), storedSignIn(old))
	})
}

// EndVersion1 deletes the sign-in under url, and leaves why with those of keys that have no token.
func (s SignIns) EndVersion1(url string, keys []string, why string) error {
	return s.withVersion1(url, func(old oauth.SignIn) error {
		if err := os.Remove(s.path(url)); err != nil || old.Token == nil {
			return err
		}
		explain := func(signIn *oauth.SignIn) error {
			if signIn.Token == nil {
				signIn.Ended = why
			}
			return nil
		}
		var failures []error
		for _, key := range keys {
			failures = append(failures, s.Update(key, explain))
		}
		return errors.Join(failures...)
	})
}

// withVersion1 calls use if there is a sign-in under url. It holds the lock
// that a process of the older release holds while it refreshes the token.
func (s SignIns) withVersion1(url string, use func(oauth.SignIn) error) error {
	held, err := lock(s.path(url))
	if err != nil {
		return err
	}
	defer held.Close()
	if _, err := os.Stat(s.path(url)); errors.Is(err, fs.ErrNotExist) {
		return nil // another process was first
	}
	old, err := s.Load(url)
	if err != nil {
		return err
	}
	return use(old)
}
