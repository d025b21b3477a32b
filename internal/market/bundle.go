package market

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/launcher"
)

const (
	maxBundleBytes   = 512 << 20
	maxUnpackedBytes = 1 << 30
	mostFiles        = 200_000
)

// A Bundle is an .mcpb file that has been read.
type Bundle struct {
	// Dir is where it is to be unpacked.
	Dir     string
	archive *zip.Reader
}

func (f *Form) fromFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := readAtMost(file, maxBundleBytes)
	if err != nil {
		return err
	}
	return f.fromBundle(data, "")
}

func (f *Form) fromDownload(ctx context.Context, p Package) error {
	f.Tell("Downloading %q…", p.Identifier)
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	data, err := download(ctx, p.Identifier, maxBundleBytes)
	if err != nil {
		return fmt.Errorf("cannot download its bundle: %w", err)
	}
	return f.fromBundle(data, p.Digest)
}

func (f *Form) fromBundle(data []byte, wanted string) error {
	digest := fmt.Sprintf("%x", sha256.Sum256(data))
	if wanted != "" && !strings.EqualFold(digest, wanted) {
		return fmt.Errorf("its bundle's SHA-256 digest is %s, and the registry says %q; tell its publisher", digest, wanted)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err == nil {
		err = checkArchive(archive)
	}
	if err != nil {
		return fmt.Errorf("the bundle is refused: %w; get a sound one from its publisher", err)
	}
	base := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(base) {
		base = filepath.Join(config.Home(), ".local", "share")
	}
	f.Bundle = &Bundle{archive: archive}
	m, run, err := f.Bundle.manifest()
	if err != nil {
		return err
	}
	f.Bundle.Dir = launcher.BundleFolder(base, strings.ToLower(Key(f.Entry.Name+" "+m.Name)), digest)
	return f.fromManifest(m, run)
}

// checkArchive can go by the stated sizes, since archive/zip fails a file that is longer.
func checkArchive(archive *zip.Reader) error {
	var total uint64
	for _, file := range archive.File {
		total += min(file.UncompressedSize64, maxUnpackedBytes+1)
		if !filepath.IsLocal(strings.ReplaceAll(file.Name, `\`, "/")) {
			return fmt.Errorf("the path %q leaves its folder", file.Name)
		}
	}
	if total > maxUnpackedBytes || len(archive.File) > mostFiles {
		return fmt.Errorf("it is too large, with over %d MiB or %d files", maxUnpackedBytes>>20, mostFiles)
	}
	return nil
}

// Unpack makes the bundle's folder in one step. One that is there stays, with any data that the server keeps in it.
func (b *Bundle) Unpack() error {
	if err := os.MkdirAll(filepath.Dir(b.Dir), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(b.Dir), ".unpacking-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	root, err := os.OpenRoot(draft)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range b.archive.File {
		if err := unpackFile(root, file); err != nil {
			return fmt.Errorf("cannot unpack %q: %w", file.Name, err)
		}
	}
	for _, file := range b.archive.File { // only now is it known where each link leads
		if _, err := root.Stat(file.Name); err != nil {
			return fmt.Errorf("the bundle is refused: the link %q leaves its folder, or leads nowhere", file.Name)
		}
	}
	if err := os.Rename(draft, b.Dir); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func unpackFile(root *os.Root, file *zip.File) error {
	if file.Mode().IsDir() {
		return root.MkdirAll(filepath.Clean(file.Name), 0o700)
	}
	if err := root.MkdirAll(filepath.Dir(file.Name), 0o700); err != nil {
		return err
	}
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if file.Mode()&fs.ModeSymlink != 0 {
		target, err := readAtMost(content, 1<<20)
		return cmp.Or(err, root.Symlink(string(target), file.Name))
	}
	// Any file may be a program: a bundle that was packed on Windows has no modes.
	out, err := root.OpenFile(file.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return cmp.Or(err, out.Close())
}
