package test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestASlowReaderGetsEveryResult(t *testing.T) {
	t.Parallel()
	const count = 100
	call := fmt.Sprintf(`{"name":"a__big","arguments":{"tag":%q,"n":1000}}`, strings.Repeat("x", 1000))
	u := fakeUser(t, nil)
	other := u.dial()
	testkit.Contains(t, other.call("tools/call", `{"name":"a__read"}`), "did")
	slow := u.dial()
	for id := range count {
		slow.send(id, "tools/call", call)
	}

	// The same server answers another client while these results lie unread.
	testkit.Must(slow.in.Peek(1))
	testkit.Contains(t, other.call("tools/call", `{"name":"a__read"}`), "did")

	testkit.Equal(t, slow.CloseWrite(), nil)
	ids := make(map[string]bool)
	for i := range count {
		if i < 6 {
			time.Sleep(600 * time.Millisecond)
		}
		answer := slow.next()
		id, _, ok := strings.Cut(answer, `,"result"`)
		if !ok || !strings.HasSuffix(answer, "}\n") || len(answer) < 1_000_000 {
			t.Fatalf("answer %d has %d bytes: %.200s", i, len(answer), answer)
		}
		ids[id] = true
	}
	testkit.Equal(t, len(ids), count)
}
