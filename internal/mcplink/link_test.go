package mcplink_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/mcplink"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

type members = map[string]json.RawMessage

// answerAll plays a daemon, and answers each request.
func answerAll(t *testing.T, conn net.Conn) {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		var m members
		if err := json.Unmarshal(lines.Bytes(), &m); err != nil {
			t.Errorf("the daemon got %q: %v", lines.Bytes(), err)
		}
		if m["id"] != nil && m["method"] != nil {
			_, _ = fmt.Fprintf(conn, `{"jsonrpc":"2.0","id":%s,"result":{"max_message":4096}}`+"\n", m["id"])
		}
	}
}

// Whatever the client writes, both sides get only JSON-RPC, and the link goes on to answer the next request.
func FuzzClientLines(f *testing.F) {
	for _, input := range []string{
		`{"id":1,"method":"tools/call","params":{"name":"a"}}` + "\n" + `{"id":1,"method":"ping"}`,
		`{"id":"a","method":"subscriptions/listen"}` + "\n" +
			`{"method":"notifications/cancelled","params":{"requestId":"a"}}`,
		`{"id":1,"result":{}}`, `{"id":null,"method":"ping"}`, `{"id":1}`, `[{"id":1,"method":"ping"}]`, "junk\r\n\n\xff",
		`{"id":1,"method":"cancel"}`,
		`{"id":{},"method":"x","params":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}",
	} {
		f.Add(input)
	}
	path := filepath.Join(f.TempDir(), "out")
	f.Fuzz(func(t *testing.T, input string) {
		const lastID = `"the last"`
		if strings.Contains(input, lastID) {
			return
		}
		out := testkit.Must(os.Create(path))
		defer out.Close()
		ours, daemons := net.Pipe()
		defer ours.Close()
		go answerAll(t, daemons)
		err := mcplink.Run(t.Context(), mcplink.Options{
			In:  strings.NewReader(input + "\n" + `{"id":` + lastID + `,"method":"tools/list"}` + "\n"),
			Out: out,
			Dial: func(context.Context, bool) (net.Conn, *control.MCPParams, error) {
				return ours, new(control.MCPParams), nil
			},
		})
		testkit.Equal(t, err, nil)
		testkit.Contains(t, testkit.Read(path), lastID+`,"result"`)
		for line := range strings.Lines(testkit.Read(path)) {
			m := testkit.Decode[members](t, line)
			if m["id"] == nil || (m["result"] == nil) == (m["error"] == nil) {
				t.Errorf("the client got %s", line)
			}
		}
	})
}
