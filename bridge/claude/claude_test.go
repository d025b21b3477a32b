package claude_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// replayer returns a function that streams its argument's lines as events, through a real connection.
func replayer(t testing.TB) func(lines string) (*claude.Response, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var lines []byte
		_ = json.NewDecoder(r.Body).Decode(&lines)
		w.Header().Set("Content-Type", "text/event-stream")
		for line := range strings.SplitSeq(string(lines), "\n") {
			_, _ = fmt.Fprintf(w, "data: %s\n\n", line)
		}
	}))
	t.Cleanup(server.Close)
	client := testkit.Must(claude.New(claude.Credentials{Key: "dummy", BaseURL: server.URL}))
	return func(lines string) (*claude.Response, error) {
		request := claude.Request{Body: [][]byte{testkit.Must(json.Marshal([]byte(lines)))}, Stall: time.Minute}
		return client.Stream(context.Background(), request, func(claude.Event) error { return nil })
	}
}

const awkward = `{"type":"message_start","message":{"content":[],"usage":{"input_tokens":7,"output_tokens":1}}}
{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"","new":{"z":1,"a":2}}}
{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"tree \ud83c"}}
{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"\udf32"}}
{"type":"content_block_delta","index":0,"delta":{"type":"citations_delta","citation":{"n":1}}}
{"type":"content_block_stop","index":0}
{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","input":{}}}
{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"z\": 90071992"}}
{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"54740993, \"a\": 1}"}}
{"type":"content_block_stop","index":1}
{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"b","input":{}}}
{"type":"content_block_stop","index":2,"incomplete":true}
{"type":"content_block_start","index":3,"content_block":{"type":"text","text":""}}
{"type":"content_block_stop","index":3}
{"type":"content_block_start","index":4,"content_block":{"type":"tool_use","id":"c","input":{}}}
{"type":"content_block_delta","index":4,"delta":{"type":"input_json_delta","partial_json":"{\"cut"}}
{"type":"content_block_stop","index":4}
{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":null,"output_tokens":40}}
{"type":"message_stop"}`

func TestAssembly(t *testing.T) {
	replay := replayer(t)
	response := testkit.Must(replay(awkward))
	var got []string
	for _, block := range response.Content {
		got = append(got, fmt.Sprint(string(block.JSON), " ", block.BadInput))
	}
	testkit.Equal(t, strings.Join(got, "\n"), `{"type":"text","text":"tree 🌲","new":{"z":1,"a":2},"citations":[{"n":1}]} false
{"type":"tool_use","id":"a","input":{"z":9007199254740993,"a":1}} false
{"type":"tool_use","id":"c","input":{}} true`)
	testkit.Equal(t, response.Usage(), claude.Usage{Input: 7, Output: 40})
	_, err := replay(strings.TrimSuffix(awkward, `{"type":"message_stop"}`))
	testkit.Fails(t, err, "ended before the answer")
}

func FuzzAssembly(f *testing.F) {
	f.Add(awkward)
	replay := replayer(f)
	f.Fuzz(func(t *testing.T, lines string) {
		if response, err := replay(lines); err == nil {
			testkit.Expect(t, json.Valid(response.Message), "valid JSON, got %s", response.Message)
			for _, block := range response.Content {
				testkit.Expect(t, json.Valid(block.JSON), "valid JSON, got %s", block.JSON)
			}
		}
	})
}

func TestTheKeyDoesNotFollowARedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	client := testkit.Must(claude.New(claude.Credentials{Key: "dummy", BaseURL: server.URL}))
	_, err := client.Stream(t.Context(), claude.Request{Body: [][]byte{[]byte("{}")}, Stall: time.Minute}, nil)
	testkit.Fails(t, err, "307")
}

func TestCost(t *testing.T) {
	usage := claude.Usage{Input: 1e6, Output: 1e6, CacheWrite: 1e6, CacheRead: 1e6}
	testkit.Equal(t, claude.LookUp("claude-haiku-4-5-20251001", nil).Cost(usage), 1+5+1.25+0.1)
	testkit.Equal(t, claude.LookUp("mine", map[string]claude.Model{"mine": {Input: 10, Output: 20}}).Cost(usage), 10+20+12.5+1)
	testkit.Expect(t, !claude.LookUp("mine", nil).Priced(), "no price for mine")
}
