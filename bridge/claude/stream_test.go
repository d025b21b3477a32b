package claude_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var emptyRequest = claude.Request{Body: [][]byte{[]byte("{}")}, Stall: time.Minute}

func ignore(claude.Event) error { return nil }

// clientOf returns a client of a server that answers with handler.
func clientOf(t *testing.T, credentials claude.Credentials, handler http.HandlerFunc) *claude.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	credentials.BaseURL = server.URL
	return testkit.Must(claude.New(credentials))
}

var dummy = claude.Credentials{Key: "dummy"}

// sending answers with the text of an event stream.
func sending(stream string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Request-Id", "req_7")
		_, _ = io.WriteString(w, stream)
	}
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

const (
	start = `{"type":"message_start","message":{"content":[],"usage":{"input_tokens":7,"output_tokens":1}}}`
	end   = `{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":9}}`
	stop  = `{"type":"message_stop"}`
)

// answer streams blocks that each come whole.
func answer(blocks ...string) string {
	data := []string{start}
	for i, block := range blocks {
		data = append(data,
			fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, i, block),
			fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, i))
	}
	return events(append(data, end, stop)...)
}

func contentOf(response *claude.Response) string {
	var blocks []string
	for _, block := range response.Content {
		blocks = append(blocks, string(block.JSON))
	}
	return strings.Join(blocks, ",")
}

func TestAnAnswerInsideMessageStartIsShownAsOrdinaryEvents(t *testing.T) {
	const blocks = `{"type":"text","text":"hi"},{"type":"tool_use","id":"a","input":{"n":9007199254740993}}`
	whole := `{"type":"message_start","message":{"content":[` + blocks +
		`],"stop_reason":"tool_use","usage":{"output_tokens":3}}}`
	var seen []string
	observe := func(event claude.Event) error {
		seen = append(seen, string(event.Data))
		testkit.Equal(t, event.Block != nil, event.Type == "content_block_stop")
		return nil
	}
	client := clientOf(t, dummy, sending(events(whole, stop)))
	response := testkit.Must(client.Stream(t.Context(), emptyRequest, observe))
	testkit.Equal(t, contentOf(response), blocks)
	testkit.Equal(t, response.StopReason, "tool_use")
	testkit.Equal(t, events(seen...), events(
		`{"type":"message_start","message":{"content":[],"stop_reason":null,"usage":{"output_tokens":3}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"hi"}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","input":{}}}`,
		`{"type":"content_block_delta","index":1,"delta":`+
			`{"type":"input_json_delta","partial_json":"{\"n\":9007199254740993}"}}`,
		`{"type":"content_block_stop","index":1}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":3}}`,
		stop,
	))
}

func TestAFallbackVoidsTheReasoningAndOpenCallsBeforeIt(t *testing.T) {
	const (
		thinking = `{"type":"thinking","thinking":"hm","signature":"s"}`
		text     = `{"type":"text","text":"so"}`
		search   = `{"type":"server_tool_use","id":"done"}`
		found    = `{"type":"web_search_tool_result","tool_use_id":"done"}`
		open     = `{"type":"server_tool_use","id":"open"}`
		call     = `{"type":"tool_use","id":"a","input":{}}`
		fallback = `{"type":"fallback"}`
	)
	stream := answer(thinking, text, search, found, call, fallback, open, call, fallback, thinking, call)
	response := testkit.Must(clientOf(t, dummy, sending(stream)).Stream(t.Context(), emptyRequest, ignore))
	want := []string{text, search, found, fallback, fallback, thinking, call}
	testkit.Equal(t, contentOf(response), strings.Join(want, ","))
}

func TestACompactionBlockMayComeWhole(t *testing.T) {
	const block = `{"type":"compaction","content":"so far","signature":"s"}`
	response := testkit.Must(clientOf(t, dummy, sending(answer(block))).Stream(t.Context(), emptyRequest, ignore))
	testkit.Equal(t, contentOf(response), block)
}

func TestABrokenAnswerKeepsItsUsage(t *testing.T) {
	begun := events(start,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"`+strings.Repeat("a", 400)+`"}}`,
		`{"type":"content_block_stop","index":0}`)
	overloaded := events(`{"type":"error","error":{"type":"overloaded_error","message":"busy"}}`)
	for name, c := range map[string]struct {
		stream, failure string
		output          int
	}{
		"cut":                  {begun, "ended before the answer did (request req_7)", 101},
		"an error event":       {begun + overloaded, "overloaded_error: busy (request req_7)", 101},
		"cut after the counts": {begun + events(end), "ended before", 9},
	} {
		t.Run(name, func(t *testing.T) {
			response, err := clientOf(t, dummy, sending(c.stream)).Stream(t.Context(), emptyRequest, ignore)
			testkit.Fails(t, err, c.failure)
			testkit.Equal(t, response.Usage(), claude.Usage{Input: 7, Output: c.output})
			testkit.Equal(t, len(response.Content), 0)
		})
	}
	t.Run("cancelled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		response, err := clientOf(t, dummy, hanging(begun)).Stream(ctx, emptyRequest, func(event claude.Event) error {
			if event.Block != nil {
				cancel()
			}
			return nil
		})
		testkit.Is(t, err, context.Canceled)
		testkit.Equal(t, response.Usage(), claude.Usage{Input: 7, Output: 101})
	})
	t.Run("never begun", func(t *testing.T) {
		response, err := clientOf(t, dummy, sending(overloaded)).Stream(t.Context(), emptyRequest, ignore)
		testkit.Fails(t, err, "busy")
		testkit.Equal(t, response, nil)
	})
}

// hanging sends stream, if any, and then nothing until the client leaves.
func hanging(stream string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if stream != "" {
			sending(stream)(w, r)
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	}
}

func TestSilenceEndsARequest(t *testing.T) {
	request := emptyRequest
	request.Stall = 50 * time.Millisecond
	for name, stream := range map[string]string{"before the headers": "", "in the stream": events(start)} {
		t.Run(name, func(t *testing.T) {
			_, err := clientOf(t, dummy, hanging(stream)).Stream(t.Context(), request, ignore)
			testkit.Fails(t, err, "sent nothing for 50ms (limits.stall)")
		})
	}
}

// A slowTransport answers with its pieces, one every 40 seconds.
type slowTransport []string

func (pieces slowTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	body, writer := io.Pipe()
	context.AfterFunc(r.Context(), func() { _ = writer.CloseWithError(r.Context().Err()) })
	go func() {
		for _, piece := range pieces {
			time.Sleep(40 * time.Second)
			_, _ = io.WriteString(writer, piece)
		}
	}()
	header := http.Header{"Content-Type": {"text/event-stream"}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: body, Request: r}, nil
}

func TestAnyByteBreaksASilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // on a simulated clock
		pieces := slowTransport{
			events(start), ": comment\n", events(`{"type":"ping"}`), "da", "ta: ", end, "\n\n", events(stop),
		}
		client := testkit.Must(claude.Options{HTTPClient: &http.Client{Transport: pieces}}.New(dummy))
		_, err := client.Stream(t.Context(), emptyRequest, ignore)
		testkit.Equal(t, err, nil)
	})
}

func TestSizeIsThatOfTheLastMessageIteration(t *testing.T) {
	response := claude.Response{Message: json.RawMessage(`{"usage":{"input_tokens":30,"iterations":[
		{"type":"message","input_tokens":10,"output_tokens":1},
		{"type":"message","input_tokens":20,"cache_read_input_tokens":100,"output_tokens":2},
		{"type":"compaction","input_tokens":5000,"output_tokens":4}]}}`)}
	testkit.Equal(t, response.Size(), 122)
	testkit.Equal(t, response.Usage(), claude.Usage{Input: 5030, Output: 7, CacheRead: 100})
}

func TestRecordings(t *testing.T) {
	dir := testkit.Shared(t, "recorded")
	for entry := range rawjson.Items([]byte(testkit.Read(filepath.Join(dir, "index.json")))) {
		file := rawjson.Text(entry, "file")
		t.Run(file, func(t *testing.T) {
			client := clientOf(t, dummy, sending(testkit.Read(filepath.Join(dir, file))))
			response, err := client.Stream(t.Context(), emptyRequest, ignore)
			if err != nil {
				t.Fatal(err)
			}
			compareWithRecording(t, response, rawjson.Get(entry, "expected"))
		})
	}
}

func TestABlockThatMaxTokensCutsIsKept(t *testing.T) {
	stream := events(start,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Half"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"max_tokens"}}`, stop)
	response := testkit.Must(clientOf(t, dummy, sending(stream)).Stream(t.Context(), emptyRequest, ignore))
	testkit.Equal(t, string(response.Content[0].JSON), `{"type":"text","text":"Half"}`)
}

func compareWithRecording(t *testing.T, response *claude.Response, want []byte) {
	var types []string
	var text string
	var calls []json.RawMessage
	for _, block := range response.Content {
		types = append(types, block.Type)
		text += rawjson.Text(block.JSON, "text")
		if block.Type == "tool_use" {
			calls = append(calls, block.JSON)
		}
	}
	wantTypes := rawjson.Texts(rawjson.Get(want, "block_types"))
	wantCalls := rawjson.List(rawjson.Get(want, "tool_calls"))
	if response.StopReason == "max_tokens" && len(wantCalls) > 0 {
		// The SDK guesses at the input of a call that was cut off. Ours has none, and is marked not to run.
		last := len(wantCalls) - 1
		wantCalls[last] = rawjson.With(wantCalls[last], "input", []byte("{}"))
		testkit.Expect(t, response.Content[len(response.Content)-1].BadInput, "the last block to be marked for its bad input")
	}
	testkit.Equal(t, response.StopReason, rawjson.Text(want, "stop_reason"))
	testkit.Equal(t, rawjson.Text(response.Message, "model"), rawjson.Text(want, "model"))
	testkit.Equal(t, fmt.Sprint(types), fmt.Sprint(wantTypes))
	testkit.Equal(t, text, rawjson.Text(want, "text"))
	testkit.Equal(t, len(calls), len(wantCalls))
	sameField := func(got, want []byte, key string) {
		t.Helper()
		got = rawjson.Canonical(rawjson.Get(got, key))
		want = rawjson.Canonical(rawjson.Get(want, key))
		testkit.Equal(t, string(got), string(want))
	}
	for i := range min(len(calls), len(wantCalls)) {
		for key := range rawjson.Members(wantCalls[i]) {
			sameField(calls[i], wantCalls[i], key)
		}
	}
	for key := range rawjson.Members(rawjson.Get(want, "usage")) {
		sameField(rawjson.Get(response.Message, "usage"), rawjson.Get(want, "usage"), key)
	}
}
