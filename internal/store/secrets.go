package store

import "fmt"

// A Secret is a variable's value for callers that lack one, or else the command that prints it.
type Secret struct {
	Value   string `json:"value,omitzero"`
	Command string `json:"command,omitzero"`
	// Path is the PATH under which Command was given.
	Path string `json:"path,omitzero"`
	// Version changes each time that Command is stored, so that its earlier output is not used again.
	Version string `json:"version,omitzero"`
}

// SecretsFile returns the path of the file that changes with [Dir.Secrets].
func (d Dir) SecretsFile() string { return d.Path("secrets.json") }

// Secrets returns the stored secrets, by name.
func (d Dir) Secrets() (map[string]Secret, error) { return load[map[string]Secret](d.SecretsFile()) }

// SetSecret stores a secret, in place of any of that name.
func (d Dir) SetSecret(name string, secret Secret) error {
	return updateMap(d.SecretsFile(), func(all map[string]Secret) { all[name] = secret })
}

// AddSecrets stores values under new names, or none of them if a name is taken.
func (d Dir) AddSecrets(values map[string]string) error {
	return update(d.SecretsFile(), func(all *map[string]Secret) error {
		if *all == nil {
			*all = make(map[string]Secret)
		}
		for name, value := range values {
			if _, taken := (*all)[name]; taken {
				return fmt.Errorf("another command has just stored the secret %s; try again", name)
			}
			(*all)[name] = Secret{Value: value}
		}
		return nil
	})
}

// RemoveSecret forgets a secret, and reports whether there was one.
func (d Dir) RemoveSecret(name string) (found bool, err error) {
	err = updateMap(d.SecretsFile(), func(all map[string]Secret) {
		_, found = all[name]
		delete(all, name)
	})
	return found, err
}
