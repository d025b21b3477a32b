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

func TestASkimmerFindsTheIDOfALineThatItDrops(t *testing.T) {
	result := `{"id":1,"items":[{"id":2}],"text":"` + strings.Repeat(`\"id\":3}]\\`, 50_000) + `"}`
	for name, c := range map[string]struct{ line, id, method string }{
		"id first":       {`{"jsonrpc":"2.0","id":7,"result":` + result + `}`, "7", ""},
		"id last":        {`{"result":` + result + `,"jsonrpc":"2.0","id":"7"}`, `"7"`, ""},
		"an event":       {`data: {"result":` + result + `,"id":7}` + "\r", "7", ""},
		"a notification": {`{"params":` + result + `,"method":"m"}`, "", "m"},
		"noise":          {strings.Repeat("{x", 100_000), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			stream := strings.NewReader(strings.Repeat(c.line+"\n", 2) + "next\n")
			lines := wire.NewSkimmer(stream, func() int { return 100_000 })
			for range 2 {
				dropped := testkit.Must(lines.Next()).Dropped
				testkit.Equal(t, string(dropped.ID), c.id)
				testkit.Equal(t, dropped.Method, c.method)
			}
			testkit.Equal(t, string(testkit.Must(lines.Next()).Text), "next\n")
		})
	}
}

type endlessLine struct{}

func (endlessLine) Read(buffer []byte) (int, error) { return len(buffer), nil }

func TestASkimmerGivesUpOnAnEndlessLine(t *testing.T) {
	_, err := wire.NewSkimmer(endlessLine{}, func() int { return 100 }).Next()
	testkit.Fails(t, err, "longer than the limit of 100 bytes")
}
