package socket_test

import (
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/socket"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestASocketHasOneHolderThoughItsLockComesAndGoes(t *testing.T) {
	dir := shortDir(t)
	var holders atomic.Int32
	var racers sync.WaitGroup
	for range 4 {
		racers.Go(func() {
			for range 300 {
				socket.RemoveAbandoned(dir)
				l, err := socket.Listen(dir + "/s.sock")
				if err != nil {
					testkit.Equal(t, err, socket.ErrTaken)
					continue
				}
				testkit.Equal(t, holders.Add(1), 1)
				l.Close() // now only the lock keeps the others out
				holders.Add(-1)
				l.Unlock()
			}
		})
	}
	racers.Wait()
	socket.RemoveAbandoned(dir)
	testkit.Equal(t, len(testkit.Must(os.ReadDir(dir))), 0)
}

func TestTheHolderIsKnownWhetherItListensOrNot(t *testing.T) {
	path := shortDir(t) + "/s"
	l := listen(t, path)
	testkit.Equal(t, socket.Holder(path), proc.Own())
	l.Close()
	testkit.Equal(t, socket.Holder(path), proc.Own())
	l.Unlock()
	testkit.Equal(t, socket.Holder(path), proc.Process{})
}
