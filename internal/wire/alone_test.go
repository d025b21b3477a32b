package wire_test

import (
	"bytes"
	"io"
	"os"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

func TestSendAloneKeepsOrderWhenThePipeIsFull(t *testing.T) {
	in, out, err := os.Pipe()
	testkit.Equal(t, err, nil)
	defer in.Close()
	w := wire.NewWriter(out)
	w.WriteThrough(out)
	var want []byte
	for i := range 100 { // many times what a pipe holds, while no one reads
		message := bytes.Repeat([]byte{byte(i)}, 1+i*500)
		want = append(want, message...)
		testkit.Equal(t, w.SendAlone(message), nil)
	}
	go func() {
		_ = w.Wait(0)
		_ = out.Close()
	}()
	testkit.Equal(t, bytes.Equal(testkit.Must(io.ReadAll(in)), want), true)
}
