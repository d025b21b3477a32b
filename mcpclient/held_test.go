package mcpclient_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func TestALargeResultOverHTTPComesExactly(t *testing.T) {
	t.Parallel()
	large := `{"content":[{"type":"text","text":"` + strings.Repeat(`한 \"줄\"\n`, 20_000) + `"}],"n":9007199254740993}`
	for name, form := range map[string]struct{ kind, body string }{
		"JSON":     {"application/json", "%s"},
		"an event": {"text/event-stream", "event: message\r\ndata: %s\r\n\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				request := testkit.Must(io.ReadAll(r.Body))
				result, known := map[string]string{
					"initialize": `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}`,
					"tools/list": `{"tools":[{"name":"big"}]}`,
					"tools/call": large,
				}[rawjson.Text(request, "method")]
				if rawjson.Text(request, "method") == "notifications/initialized" {
					w.WriteHeader(http.StatusAccepted)
					return
				}
				if !known {
					w.WriteHeader(http.StatusMethodNotAllowed)
					return
				}
				body := fmt.Sprintf(form.body, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, rawjson.Get(request, "id"), result))
				w.Header().Set("Content-Type", form.kind)
				w.Header().Set("Content-Length", strconv.Itoa(len(body)))
				_, _ = io.WriteString(w, body)
			}))
			call := func(limit int) (json.RawMessage, error) {
				c := open(t, mcpclient.Config{Name: "s", URL: url, MaxMessage: limit})
				tool := testkit.Must(c.Ready(t.Context())).Tools[0]
				return c.Call(t.Context(), mcpclient.Call{Tool: tool, Arguments: []byte("{}")})
			}
			result, err := call(0)
			testkit.Equal(t, err, nil)
			testkit.Equal(t, string(result), large)
			_, err = call(100_000)
			testkit.Fails(t, err, "outcome is unknown")
		})
	}
}
