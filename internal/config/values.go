package config

import (
	"fmt"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/secret"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// values are where an expansion gets what the config's text does not hold.
type values interface {
	// lookup gives a variable. A stored secret stands in for one that is unset, unless it has a default.
	lookup(name string, hasDefault bool) (value string, set bool, err error)
	// isStored reports whether a value that lookup gave is a stored secret.
	isStored(name string) bool
	// file gives a file's text.
	file(path string) ([]byte, error)
	// inherited gives the variables that a server has without naming them.
	inherited() map[string]string
	// forEntry returns the same caller's values for an entry of another file.
	forEntry(placedEntry) values
}

// callersValues are one caller's, for the entries of one file.
type callersValues struct {
	*surroundings
	reading *environ.Reading
	place   place
}

// surroundings are what all entries of a config are resolved in.
type surroundings struct {
	state store.Dir
	files *Files
}

func (v callersValues) lookup(name string, hasDefault bool) (string, bool, error) {
	value, set, err := v.reading.Lookup(name)
	if set || hasDefault || err != nil {
		return value, set, err
	}
	v.files.Watch(v.state.SecretsFile())
	secrets, err := v.state.Secrets()
	stored, found := secrets[name]
	switch {
	case !found:
		return "", false, err
	case v.place.trust != nil && !slices.Contains(v.place.trust.Secrets, name):
		return "", false, fmt.Errorf("the variable %s is not set, and this project may not use the stored secret "+
			"of that name; `mcpbridge trust` lets it", name)
	}
	value, err = secret.Value(name, stored, v.reading)
	return value, err == nil, err
}

func (v callersValues) isStored(name string) bool {
	_, set, _ := v.reading.Lookup(name) // lookup has reported any error
	return !set
}

func (v callersValues) file(path string) ([]byte, error) {
	data, err := v.files.read(path, true)
	if err != nil {
		return nil, err
	}
	return safetext.Decode(data)
}

func (v callersValues) inherited() map[string]string { return v.reading.Environment().Inherited() }

func (v callersValues) forEntry(e placedEntry) values {
	v.place = e.place
	return v
}

// blankValues show what an entry's text says by itself. They note the variables that it names.
type blankValues struct{ named *[]string }

// someValue stands for whatever a variable or a file holds. It is no relative path.
const someValue = "/value"

func (v blankValues) lookup(name string, hasDefault bool) (string, bool, error) {
	*v.named = append(*v.named, name)
	if hasDefault {
		return "", false, nil
	}
	return someValue, true, nil
}

func (blankValues) isStored(string) bool          { return false }
func (blankValues) file(string) ([]byte, error)   { return []byte(someValue), nil }
func (blankValues) inherited() map[string]string  { return nil }
func (v blankValues) forEntry(placedEntry) values { return v }
