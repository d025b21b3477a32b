package mcpclient_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A script answers a request with the members of a response beside its id, such as `"result":{}`.
// It may begin with an HTTP status, or give an "id" of its own. With "" the usual answer is given.
type script func(method string, params json.RawMessage) string

const oneTool = `"tools":[{"name":"t"}]`

func result(members string) string { return `"result":{` + members + `}` }

func failure(code int, members string) string {
	return fmt.Sprintf(`"error":{"code":%d,%s}`, code, members)
}

// asModern has s answer the probe.
func asModern(s script) script {
	return func(method string, params json.RawMessage) string {
		if method == "server/discover" {
			return result(`"supportedVersions":["2026-07-28"],"capabilities":{}`)
		}
		return s(method, params)
	}
}

func (s script) respond(request json.RawMessage) (status int, response string) {
	method, params := rawjson.Text(request, "method"), rawjson.Get(request, "params")
	members := s(method, params)
	status = http.StatusOK
	if _, err := fmt.Sscanf(members, "%d ", &status); err == nil {
		_, members, _ = strings.Cut(members, " ")
	}
	switch {
	case members != "":
	case rawjson.Get(request, "id") == nil:
		return http.StatusAccepted, ""
	case method == "initialize":
		members = result(`"capabilities":{},"protocolVersion":` + string(rawjson.Get(params, "protocolVersion")))
	case method == "tools/list":
		members = result(oneTool)
	default:
		members = failure(-32601, `"message":"Method not found"`)
	}
	if !strings.HasPrefix(members, `"id"`) {
		members = fmt.Sprintf(`"id":%s,%s`, rawjson.Get(request, "id"), members)
	}
	return status, `{"jsonrpc":"2.0",` + members + "}\n"
}

func (s script) overHTTP(t *testing.T) *client {
	var oneAtATime sync.Mutex
	return open(t, mcpclient.Config{Name: "s", URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		status, response := s.respond(peek(r))
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, response)
	}))})
}

func (s script) overStdio(t *testing.T) *client {
	return open(t, mcpclient.Config{Name: "s", Serve: func(_ context.Context, in io.Reader, out io.Writer) error {
		for lines := bufio.NewScanner(in); lines.Scan(); {
			_, response := s.respond(lines.Bytes())
			_, _ = io.WriteString(out, response)
		}
		return nil
	}})
}

// onBoth runs check on each transport.
func (s script) onBoth(t *testing.T, check func(*testing.T, *client)) {
	t.Run("stdio", func(t *testing.T) { check(t, s.overStdio(t)) })
	t.Run("http", func(t *testing.T) { check(t, s.overHTTP(t)) })
}
