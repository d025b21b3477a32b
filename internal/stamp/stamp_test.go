package stamp_test

import (
	"os"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/stamp"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestFile(t *testing.T) {
	dir := t.TempDir()
	testkit.Expect(t, !stamp.File(dir+"/a").Exists(), "no file at %s", dir+"/a")
	testkit.Expect(t, !stamp.File(dir).Exists(), "no file at %s", dir)

	first := stamp.File(testkit.Write(t, dir+"/a", "1"))
	testkit.Equal(t, stamp.File(dir+"/a"), first)
	written := stamp.File(testkit.Write(t, dir+"/a", "22"))
	if written == first {
		t.Error("a write left the stamp as it was")
	}
	testkit.Equal(t, os.Rename(testkit.Write(t, dir+"/b", "22"), dir+"/a"), nil)
	if stamp.File(dir+"/a") == written {
		t.Error("another file with the same content has the same stamp")
	}
}

func TestFolder(t *testing.T) {
	dir := t.TempDir() + "/folder"
	testkit.Write(t, dir+"/a", "")
	first := stamp.Folder(dir)
	testkit.Write(t, dir+"/b", "")
	testkit.Equal(t, stamp.Folder(dir), first)

	testkit.Equal(t, os.Rename(dir, dir+".old"), nil)
	testkit.Expect(t, !stamp.Folder(dir).Exists(), "no folder at %s", dir)
	testkit.Write(t, dir+"/a", "")
	if stamp.Folder(dir) == first {
		t.Error("another folder has the same stamp")
	}
}
