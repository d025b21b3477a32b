package mcpclient_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func newPool(t *testing.T) *mcpclient.Pool {
	pool := mcpclient.NewPool(mcpclient.Options{})
	t.Cleanup(pool.Close)
	return pool
}

func TestAServerEndsWithItsLastShare(t *testing.T) {
	t.Parallel()
	pool := newPool(t)
	cfg := mcpclient.Config{Name: "s"}
	cfg.Command, cfg.Args = fakemcp.Command()
	first, second := pool.Join(cfg, mcpclient.ShareOptions{}), pool.Join(cfg, mcpclient.ShareOptions{})
	testkit.Equal(t, second.Status().State, mcpclient.Idle)
	testkit.Must(first.Ready(t.Context()))
	testkit.Equal(t, second.Status().State, mcpclient.Ready)

	first.Close()
	second.Hold()
	second.Leave()
	testkit.Equal(t, len(pool.Processes()), 1)
	second.Release()
	<-second.Done()
	testkit.Equal(t, len(pool.Processes()), 0)
}

// However calls are spread over an entry's copies and given up, no two writes are ever at work together.
func TestWritesNeverOverlap(t *testing.T) {
	t.Parallel()
	pool := newPool(t)
	journal := filepath.Join(t.TempDir(), "journal")
	var copies []*client
	for _, value := range []string{"one", "one", "two"} {
		cfg := mcpclient.Config{Name: "s", Env: map[string]string{"COPY": value}}
		cfg.Command, cfg.Args = fakemcp.Command("-journal", journal)
		copies = append(copies, &client{Server: pool.Join(cfg, mcpclient.ShareOptions{}), t: t})
	}
	rapid.Check(t, func(p *rapid.T) {
		var calls sync.WaitGroup
		for i := range rapid.IntRange(2, 6).Draw(p, "calls") {
			through := copies[rapid.IntRange(0, len(copies)-1).Draw(p, "copy")]
			name := rapid.SampledFrom([]string{"read", "write", "write"}).Draw(p, "tool")
			patience := rapid.SampledFrom([]time.Duration{0, time.Millisecond, 5 * time.Millisecond, time.Hour}).Draw(p, "patience")
			calls.Go(func() {
				ctx, giveUp := context.WithTimeout(t.Context(), patience)
				defer giveUp()
				_, err := through.try(ctx, name, fmt.Sprintf(`{"tag":"%s%d","ms":3,"how":"late"}`, name, i), mcpclient.Call{})
				if err != nil && patience == time.Hour {
					t.Errorf("a patient call failed: %v", err)
				}
			})
		}
		calls.Wait()
	})
	writing, writes := false, 0
	for line := range strings.Lines(testkit.Read(journal)) {
		switch {
		case strings.HasPrefix(line, "start write") && writing:
			t.Fatalf("write %d began before the one before it had ended", writes+1)
		case strings.HasPrefix(line, "start write"):
			writing = true
			writes++
		case strings.HasPrefix(line, "end write"):
			writing = false
		}
	}
	if writes == 0 {
		t.Error("no write ran")
	}
}
