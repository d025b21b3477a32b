package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestResultsExpireWithoutTheirOwner(t *testing.T) {
	const day = 24 * time.Hour
	dir := store.Dir(t.TempDir())
	for id, age := range map[string]time.Duration{"BRIEF": day, "USUAL": 0, "LONG": 90 * day} {
		results := dir.ResultsOf("/" + id + "/.mcp.json")
		results.Limit(age, 0)
		testkit.Equal(t, results.Put(id, strings.NewReader("x")), nil)
	}
	testkit.Write(t, dir.Path("results", "EARLIER"), "x")
	keptAfter := func(age time.Duration) (ids string) {
		_ = filepath.WalkDir(dir.Path("results"), func(path string, _ os.DirEntry, _ error) error {
			return os.Chtimes(path, time.Time{}, time.Now().Add(-age))
		})
		dir.ExpireResults()
		for _, id := range []string{"BRIEF", "USUAL", "EARLIER", "LONG"} {
			if file, err := dir.ResultsOf("/other").Open(id); err == nil {
				ids += id + " "
				_ = file.Close()
			}
		}
		return ids
	}
	testkit.Equal(t, keptAfter(2*day), "USUAL EARLIER LONG ")
	testkit.Equal(t, keptAfter(31*day), "LONG ")
	testkit.Equal(t, keptAfter(91*day), "")
	testkit.Equal(t, len(testkit.Must(os.ReadDir(dir.Path("results")))), 0)
}

func TestAScopesLogIsRotatedAndNotPrunedWhileOpen(t *testing.T) {
	dir := t.TempDir()
	open := store.OpenLog(dir + "/open.log")
	defer open.Close()
	line := strings.Repeat("x", 1<<20-1) + "\n"
	for range 12 {
		testkit.Must(open.Write([]byte(line)))
	}
	testkit.Equal(t, len(testkit.Read(dir+"/open-older.log")), 5<<20)
	testkit.Equal(t, os.Chtimes(dir+"/open.log", time.Time{}, time.Now().Add(-time.Hour)), nil)
	for i := range 30 {
		store.OpenLog(fmt.Sprint(dir, "/", i, ".log")).Close()
	}
	testkit.Equal(t, len(testkit.Must(os.ReadDir(dir))), 22) // with the open one, and the one that was being opened
	testkit.Equal(t, len(testkit.Read(dir+"/open.log")), 2<<20)
}
