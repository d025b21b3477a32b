package rpc

import (
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// stalledGroup returns connections whose peers have each asked for count slow, large results, and read none.
func stalledGroup(t *testing.T, dir string, peers, count int) ([]*pair, *Spill) {
	var group []*pair
	spill := &Spill{Dir: dir, Unread: func() (total int) {
		for _, p := range group {
			total += p.conn.Unread()
		}
		return total
	}}
	for range peers {
		ours, theirs := net.Pipe()
		group = append(group, openPair(t, ours, theirs, Options{Spill: spill}))
	}
	for _, p := range group {
		p.request("large", 1, count)
	}
	time.Sleep(time.Second)
	return group, spill
}

func readAll(t *testing.T, group []*pair, count int) {
	for _, p := range group {
		for range count {
			if got := rawjson.Get([]byte(p.next()), "result"); string(got) != string(megabyte) {
				t.Fatalf("a result has %d bytes, want %d: %.40q", len(got), len(megabyte), got)
			}
		}
	}
	synctest.Wait()
}

func TestAGroupsUnreadResultsWaitOnDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		group, spill := stalledGroup(t, dir, 5, 20)
		atMost(t, "bytes counted as unread", spill.Unread(), maxUnread+len(megabyte))
		testkit.Equal(t, len(testkit.Must(os.ReadDir(dir))), 0)
		readAll(t, group, 20)
		testkit.Equal(t, spill.Unread(), 0)
	})
}

func TestNoResultIsLostForWantOfADisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		group, _ := stalledGroup(t, os.DevNull, 4, 20)
		readAll(t, group, 20)
	})
}
