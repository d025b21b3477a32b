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

// Slow calls have all started before the first answer shows how large they are.
func TestResultsBeyondAScopesMemoryAreAllDelivered(t *testing.T) {
	t.Parallel()
	const connections, each, size = 3, 10, 4_000_000
	u := fakeUser(t, nil)
	var stalled []*line
	for range connections {
		l := u.dial()
		stalled = append(stalled, l)
		for id := range each {
			l.send(id, "tools/call", callParams("a__big", object{"tag": fmt.Sprint(id), "n": size}))
		}
	}
	testkit.Eventually(t, "every call's end", func() bool {
		return strings.Count(u.ok("calls"), "a__big") == connections*each
	})
	testkit.Contains(t, u.ok("call", "a__big", "tag=x", "n=100000"), "xEND")
	for _, l := range stalled {
		for range each {
			answer := testkit.Decode[struct {
				ID     int
				Result struct{ Content []struct{ Text string } }
			}](t, l.next())
			want := "START" + strings.Repeat(fmt.Sprint(answer.ID), size) + "END"
			if got := answer.Result.Content[0].Text; got != want {
				t.Errorf("answer %d has %d bytes, want %d of its own: %.40s", answer.ID, len(got), len(want), got)
			}
		}
	}
}
