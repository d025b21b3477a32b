package wire_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

func readAll(r io.Reader, limit int) (lines []string) {
	for reader := wire.NewReader(r, limit); ; {
		line, err := reader.Next()
		if _, long := errors.AsType[*wire.TooLongError](err); long {
			line = []byte("(too long)")
		} else if err != nil {
			return lines
		}
		lines = append(lines, string(line))
	}
}

func FuzzFraming(f *testing.F) {
	f.Add("a\r\n\n  \nb", 1, 10)
	f.Add("abcdefg", 30_000, 150_000)
	f.Add("abcd", 16_384, 65_536)
	f.Fuzz(func(t *testing.T, piece string, repeat, limit int) {
		if repeat < 0 || limit <= 0 || repeat > 1<<20 || len(piece)*repeat > 1<<20 {
			return
		}
		stream := strings.Repeat(piece, repeat) + "\nz"
		var want []string
		for line := range strings.SplitSeq(stream, "\n") {
			if len(line) > limit {
				want = append(want, "(too long)")
			} else if line = strings.TrimSpace(line); line != "" {
				want = append(want, line)
			}
		}
		if got := readAll(iotest.HalfReader(strings.NewReader(stream)), limit); !slices.Equal(got, want) {
			t.Errorf("got %.200q, want %.200q", got, want)
		}
	})
}

func TestConcurrentMessagesStayWhole(t *testing.T) {
	var out bytes.Buffer
	w := wire.NewWriter(&out)
	var senders sync.WaitGroup
	for i := range 50 {
		senders.Go(func() { _ = w.SendMessage(wire.Message{Result: []byte(`"` + strings.Repeat("x", i*2000) + `"`)}) })
	}
	senders.Wait()
	testkit.Equal(t, w.Wait(0), nil)
	sizes := make(map[int]bool)
	for _, line := range readAll(&out, 0) {
		sizes[len(testkit.Decode[struct{ Result string }](t, line).Result)] = true
	}
	testkit.Equal(t, len(sizes), 50)
}
