package install

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const formatVersion = 1

// A record is what a launcher said of a package when it last ran.
type record struct {
	Program string `json:"program"`
	// Path is what the launcher puts before PATH, with its final colon.
	Path string `json:"path"`
	// Folder holds the package and its dependencies. It is "" if the user has installed it, and not the launcher.
	Folder  string    `json:"folder,omitzero"`
	Version string    `json:"version,omitzero"`
	Checked time.Time `json:"checked"`
	// Files counts those of code in Folder. Damaged says that there were fewer when a start failed.
	Files   int  `json:"files,omitzero"`
	Damaged bool `json:"damaged,omitzero"`
	// NodeABI is that of its compiled modules, if it has any.
	NodeABI  string            `json:"nodeAbi,omitzero"`
	Registry map[string]string `json:"registry,omitzero"`
}

type document[T any] struct {
	Version int `json:"version"`
	Data    *T  `json:"data"`
}

// load leaves value as it is if there is no such file.
func load[T any](path string, value *T) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	read := document[T]{Data: value}
	if json.Unmarshal(data, &read) != nil || read.Version != formatVersion {
		return fmt.Errorf("%s is damaged, or from a newer mcpbridge; upgrade, or remove that file", path)
	}
	return nil
}

func save[T any](path string, value T) error {
	data, err := json.Marshal(document[T]{Version: formatVersion, Data: &value})
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// ErrNoState is of a state folder that cannot be written.
var ErrNoState = errors.New("installations cannot be recorded")

// lock waits for other processes too.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	file := flock.New(path)
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		_, err = file.TryLockContext(ctx, 5*time.Millisecond)
	}
	switch {
	case ctx.Err() != nil:
		_ = file.Close()
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrNoState, err)
	}
	return func() { _ = file.Close() }, nil
}

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}
