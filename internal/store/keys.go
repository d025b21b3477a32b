package store

import (
	"cmp"
	"crypto/rand"
)

// SocketKey returns the key that goes into the name of a socket with a caller's values, and makes it the first time.
// Other users can see such a name, and must not be able to test guesses at the values.
func (d Dir) SocketKey() (string, error) { return randomKey(d.Path("socket-key.json")) }

// AccountKey is the same for the digests in remembered answers, which stand for servers' credentials.
func (d Dir) AccountKey() (string, error) { return randomKey(d.Path("account-key.json")) }

func randomKey(path string) (key string, err error) {
	if key, err := load[string](path); err != nil || key != "" {
		return key, err
	}
	err = update(path, func(stored *string) error {
		*stored = cmp.Or(*stored, rand.Text())
		key = *stored
		return nil
	})
	return key, err
}
