package store

import "github.com/mcpbridge/mcpbridge/bridge/claude"

// Models are what APIs have said of their models. They implement [claude.DescriptionStore].
type Models struct{ dir Dir }

// Models returns the saved descriptions.
func (d Dir) Models() Models { return Models{d} }

// path hides the key, whose URL may hold a password.
func (m Models) path(key string) string { return m.dir.Path("models", Digest([]byte(key))+".json") }

// Load implements [claude.DescriptionStore].
func (m Models) Load(key string) (claude.Description, error) {
	return load[claude.Description](m.path(key))
}

// Save implements [claude.DescriptionStore].
func (m Models) Save(key string, description claude.Description) error {
	if err := makeParent(m.path(key)); err != nil {
		return err
	}
	return save(m.path(key), description)
}
