package turns

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// onEveryFolder runs check in fake time. Each call of open gives the line of one more copy.
func onEveryFolder(t *testing.T, check func(t *testing.T, open func() *Line)) {
	folder := t.TempDir()
	alone := NewTable("")
	unwritable := NewTable(testkit.Write(t, t.TempDir()+"/file", "") + "/turns")
	for name, table := range map[string]func() *Table{
		"several pools":        func() *Table { return NewTable(folder) },
		"no folder":            func() *Table { return alone },
		"an unwritable folder": func() *Table { return unwritable },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				check(t, func() *Line {
					line := table().Open("key")
					t.Cleanup(line.Close)
					return line
				})
			})
		})
	}
}

func patient() error { return nil }

func take(t *testing.T, line *Line) *Turn { return testkit.Must(line.Take(t.Context(), patient)) }

func TestManyQuickWritesNeverOverlapAndStarveNoOne(t *testing.T) {
	onEveryFolder(t, func(t *testing.T, open func() *Line) {
		const copies, writes, each = 8, 10, time.Second // so each waits longer than Longest
		var writing atomic.Int32
		var all sync.WaitGroup
		for range copies {
			line := open()
			all.Go(func() {
				for range writes {
					asked := time.Now()
					turn := take(t, line)
					if waited := time.Since(asked); waited > 2*copies*each {
						t.Errorf("a write waited for %v", waited)
					}
					if now := writing.Add(1); now > 1 || turn.Overlaps {
						t.Errorf("%d writes ran at once, and Overlaps is %t", now, turn.Overlaps)
					}
					time.Sleep(each)
					writing.Add(-1)
					turn.End()
				}
			})
		}
		all.Wait()
	})
}

func TestALongWriteHoldsUpOthersForFiveSeconds(t *testing.T) {
	onEveryFolder(t, func(t *testing.T, open func() *Line) {
		began := time.Now()
		long := take(t, open())
		time.Sleep(2 * time.Second)
		second := take(t, open())
		testkit.Equal(t, time.Since(began).Truncate(time.Second), Longest)
		testkit.Expect(t, second.Overlaps, "the turn to overlap another")

		// The others still take turns among themselves.
		time.AfterFunc(time.Second, second.End)
		third := take(t, open())
		testkit.Equal(t, time.Since(began).Truncate(time.Second), Longest+time.Second)
		testkit.Expect(t, third.Overlaps, "the turn to overlap another")

		long.End()
		time.AfterFunc(time.Second, third.End)
		fourth := take(t, open())
		testkit.Equal(t, time.Since(began).Truncate(time.Second), Longest+2*time.Second)
		testkit.Expect(t, !fourth.Overlaps, "the turn to overlap no other")
		fourth.End()
	})
}

func TestAWaiterThatGivesUpLeavesTheLine(t *testing.T) {
	onEveryFolder(t, func(t *testing.T, open func() *Line) {
		first := take(t, open())
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := open().Take(ctx, patient)
		testkit.Equal(t, err, context.DeadlineExceeded)
		first.End()
		ended := time.Now()
		take(t, open()).End()
		testkit.Equal(t, time.Since(ended).Truncate(time.Second), 0)
	})
}

func TestAFileThatStaysLockedHoldsUpForFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		suspended := sharedRecord{folder: t.TempDir(), name: "key"}
		testkit.Equal(t, suspended.lock(), nil)
		defer suspended.close()
		line := NewTable(suspended.folder).Open("key")
		defer line.Close()
		began := time.Now()
		turn := take(t, line)
		defer turn.End()
		testkit.Equal(t, time.Since(began).Truncate(time.Second), Longest)
		testkit.Expect(t, turn.Overlaps, "the turn to overlap another")
	})
}

func TestFilesDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := t.TempDir()
		files := func() int { return len(testkit.Must(os.ReadDir(folder))) }
		killed := NewTable(folder).Open("killed")
		take(t, killed)
		killed.file.close()
		time.Sleep(overdueKept)

		staying, writing, leaving := NewTable(folder).Open("a"), NewTable(folder).Open("b"), NewTable(folder).Open("c")
		take(t, staying).End()
		turn := take(t, writing)
		take(t, leaving).End()
		leaving.Close()
		testkit.Equal(t, files(), 1)
		turn.End()
		writing.Close()
		testkit.Equal(t, files(), 0)

		// A line whose file was removed still excludes a newcomer.
		began := time.Now()
		time.AfterFunc(time.Second, take(t, staying).End)
		newcomer := NewTable(folder).Open("a")
		take(t, newcomer).End()
		testkit.Equal(t, time.Since(began).Truncate(time.Second), time.Second)
		newcomer.Close()
		staying.Close()
	})
}

func TestKeys(t *testing.T) {
	root := t.TempDir()
	for _, file := range []string{"a/data/db", "b/data/db", "bin/tool", "a/node_modules/@s/pkg/dist/index.js"} {
		testkit.Write(t, filepath.Join(root, file), "")
	}
	for link, target := range map[string]string{"link": "a", "alias": "bin/tool", "pkg": "a/node_modules/@s/pkg/dist/index.js"} {
		testkit.Equal(t, os.Symlink(target, filepath.Join(root, link)), nil)
	}
	// Each is a directory and a command line. Those of one group, and no others, take turns.
	groups := [][]string{
		{
			"a npx -y @s/pkg", "b npx @s/pkg@1.2.3", "b /usr/bin/npx --registry http://r --yes @s/pkg@latest",
			"a npx -p @s/pkg@2 command", "b pnpm dlx @s/pkg", "b ROOT/pkg", "a node node_modules/@s/pkg/dist/index.js",
			"a env A=1 nice -n 5 ROOT/pkg", "a node --no-warnings ROOT/pkg",
		},
		{"a npx @s/other"},
		{"a npx @s/pkg stdio", "b npm exec @s/pkg -- stdio"},
		{"a uvx my-pkg", "b uvx My_Pkg==1", "a uvx --python 3.12 my-pkg@2", "a uv tool run --from my-pkg[all]>=1 command"},
		{"a npx my-pkg"},
		{"a ROOT/bin/tool .", "b ROOT/alias ../a/", "link ROOT/bin/tool .", "b ROOT/bin/tool ROOT/link"},
		{"b ROOT/bin/tool ."},
		{"a ROOT/bin/tool --db=data/db", "b ROOT/bin/tool --db=ROOT/link/data/db"},
		{"b ROOT/bin/tool --db=data/db"},
		{"a ROOT/bin/tool ./new/file", "b ROOT/bin/tool ROOT/link/new/file"},
	}
	firstWith := make(map[string]string)
	for _, group := range groups {
		for i, command := range group {
			words := strings.Fields(strings.ReplaceAll(command, "ROOT", root))
			key := Keys(words[1], words[2:], filepath.Join(root, words[0]), "")[0]
			if i == 0 && firstWith[key] == "" {
				firstWith[key] = command
			}
			if firstWith[key] != group[0] {
				t.Errorf("%q takes turns with %q, want %q", command, firstWith[key], group[0])
			}
		}
	}
}
