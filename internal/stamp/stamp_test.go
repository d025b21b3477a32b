package stamp_test

import (
	"os"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/stamp"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestFile(t *testing.T) {
	dir := t.TempDir()
	testkit.Equal(t, stamp.File(dir+"/a").Exists(), false)
	testkit.Equal(t, stamp.File(dir).Exists(), false)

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
	testkit.Equal(t, stamp.Folder(dir).Exists(), false)
	testkit.Write(t, dir+"/a", "")
	if stamp.Folder(dir) == first {
		t.Error("another folder has the same stamp")
	}
}
