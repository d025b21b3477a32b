package wire_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

func TestSendAloneKeepsTheOrderAndDoesNotWaitForAFullPipe(t *testing.T) {
	reader, pipe, err := os.Pipe()
	testkit.Equal(t, err, nil)
	defer reader.Close()
	defer pipe.Close()
	w := wire.NewWriter(pipe)
	var want []byte
	for id, size := range []int{1, 30_000, 30_000, 30_000, 1, 100_000, 1} { // the fourth fits only in part
		m := wire.Message{ID: rawjson.Number(id), Result: rawjson.String(strings.Repeat("x", size))}
		want = append(want, m.Bytes()...)
		testkit.Equal(t, w.SendAlone(m), nil)
	}
	got := make([]byte, len(want))
	_, err = io.ReadFull(reader, got)
	testkit.Equal(t, err, nil)
	if !bytes.Equal(got, want) {
		t.Errorf("without their x's, got %s, want %s", bytes.ReplaceAll(got, []byte("x"), nil), bytes.ReplaceAll(want, []byte("x"), nil))
	}
	w.Flush()
	testkit.Equal(t, w.Backlog(), 0)
}

func TestSendAloneReportsAReaderThatHasGone(t *testing.T) {
	reader, pipe, err := os.Pipe()
	testkit.Equal(t, err, nil)
	defer pipe.Close()
	testkit.Equal(t, reader.Close(), nil)
	w := wire.NewWriter(pipe)
	m := wire.Message{ID: rawjson.Number(1), Result: json.RawMessage("{}")}
	testkit.Equal(t, w.SendAlone(m), nil)
	if w.Wait(0) == nil || w.SendAlone(m) == nil {
		t.Error("the failed write was not reported")
	}
}
