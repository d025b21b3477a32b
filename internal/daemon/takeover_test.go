package daemon_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/daemon"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/socket"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// On a busy machine, one daemon can end and the next begin between two looks at the socket.
// `serve` waits for a daemon's end in the same way as `stop`.
func TestStopSeesASuccessorThatCameWithoutAGap(t *testing.T) {
	dir := testkit.Must(os.MkdirTemp("/tmp", "mcpb")) // t.TempDir can be too long for a socket
	defer os.RemoveAll(dir)
	listen := func(name string) *socket.Listener {
		listener := testkit.Must(socket.Listen(dir + name))
		t.Cleanup(listener.Unlock)
		t.Cleanup(listener.Close)
		return listener
	}
	first := listen("/door")
	listen("/next")
	go func() {
		conn := testkit.Must(first.Accept())
		defer conn.Close()
		request := testkit.Must(bufio.NewReader(conn).ReadBytes('\n'))
		testkit.Equal(t, os.Rename(dir+"/next", dir+"/door"), nil)
		_, _ = fmt.Fprintf(conn, `{"jsonrpc":"2.0","id":%s,"result":{}}`+"\n", rawjson.Get(request, "id"))
	}()

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second) // only ends a test that would hang
	defer cancel()
	stopped, err := daemon.Stop(ctx, dir+"/door", control.ShutdownParams{All: true})
	testkit.Equal(t, err, nil)
	testkit.Expect(t, stopped.Any, "something to be stopped, got %+v", stopped)
}
