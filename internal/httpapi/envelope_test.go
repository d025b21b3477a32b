package httpapi_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const more = `{"role":"user","content":"more"}`

// blocksOf returns the content of a whole answer.
func blocksOf(answer reply) (blocks []string) {
	for block := range rawjson.Items(rawjson.Get(answer.body, "content")) {
		blocks = append(blocks, string(block))
	}
	return blocks
}

// sentMessages returns those of the last upstream request, without cache marks.
func (r *rig) sentMessages() string {
	return string(rawjson.Get(marks.ReplaceAll(r.last().Body, nil), "messages"))
}

// goOn sends an answer back with the next prompt.
func (r *rig) goOn(blocks []string, header ...string) reply {
	r.api.Play(standin.Script(standin.Say("Again.")))
	return r.send("/v1/messages", request("", hello+","+assistant(blocks...)+","+more, ""), header...)
}

// twoSealedTurns returns thinking, text and an envelope twice, then thinking and text.
func (r *rig) twoSealedTurns() []string {
	r.api.Play(standin.Script(
		standin.Turn{Blocks: []standin.Block{{Text: "One. "}, {Name: "a__write", Input: `{"n":9007199254740993}`}}},
		standin.Turn{Blocks: []standin.Block{{Name: "bridge__search_tools", Input: `{"query":"echo"}`}, {Text: "Two. "}}},
		standin.Say("Three."),
	))
	got := r.send("/v1/messages", request("", hello, ""), asAll)
	testkit.Contains(r.t, got.body, "mcpbridge_turn_v1_", "!tool_use", "!mcp_tool")
	return blocksOf(got)
}

func TestEnvelopesSurviveWhatFrameworksDo(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	b := r.twoSealedTurns()
	journal := testkit.Read(r.journal)
	r.goOn(b, asAll)
	want := r.sentMessages()
	testkit.Contains(t, want, "9007199254740993", "tool_reference", "!redacted_thinking")
	const merged = `{"text":"One. Two. Three.","type":"text"}`
	for name, blocks := range map[string][]string{
		"reasoning first":      {b[0], b[2], b[3], b[5], b[6], b[1], b[4], b[7]},
		"text merged at last":  {b[0], b[2], b[3], b[5], b[6], merged},
		"text merged at first": {b[0], merged, b[2], b[3], b[5], b[6]},
		"text trimmed":         slices.Concat(b[:1], []string{`{"type":"text","text":"One."}`}, b[2:]),
		"copies dropped":       {b[2], b[5], b[6], b[7]},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Equal(t, r.goOn(blocks, asAll).status, 200)
			testkit.Equal(t, r.sentMessages(), want)
		})
	}
	testkit.Equal(t, strings.Join(r.api.Refusals(), "\n"), "")
	testkit.Equal(t, testkit.Read(r.journal), journal)

	t.Run("envelopes dropped", func(t *testing.T) {
		testkit.Equal(t, r.goOn([]string{b[0], b[1], b[3], b[4], b[6], b[7]}, asAll).status, 200)
		testkit.Contains(t, r.sentMessages(), "Three.", "!signature")
	})
}

func TestEnvelopesAreUnfoldedForEveryToken(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	blocks := r.twoSealedTurns()
	history := hello + "," + assistant(blocks...) + "," + more
	toolsets := toolsetA + `,{"type":"mcp_toolset","mcp_server_name":"b"}`
	for name, send := range map[string]func() reply{
		"the bridge's token": func() reply { return r.goOn(blocks) },
		"another profile":    func() reply { return r.goOn(blocks, asTuned) },
		"toolsets":           func() reply { return r.send("/v1/messages", request(toolsets, history, "")) },
		"counting": func() reply {
			return r.send("/v1/messages/count_tokens", `{"model":"claude-sonnet-5-6","messages":[`+history+`]}`)
		},
		"escaped": func() reply {
			return r.send("/v1/messages", request("", strings.ReplaceAll(history, "mcpbridge_", `mcpbridge\u005f`), ""))
		},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Equal(t, send().status, 200)
			testkit.Contains(t, r.sentMessages(), "9007199254740993", "tool_result", "!redacted_thinking")
		})
	}
}

func TestSealedTurnsThatEndAnAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{MaxTurns: 1}, 0)
	begin := func(turn standin.Turn, stop string) []string {
		r.api.Play(standin.Script(turn, standin.Say("Done.")))
		got := r.send("/v1/messages", request(mine, hello, ""), asOnlyA)
		testkit.Equal(t, rawjson.Text(got.body, "stop_reason"), stop)
		return blocksOf(got)
	}
	resume := func(blocks []string, after string) {
		got := r.send("/v1/messages", request(mine, hello+","+assistant(blocks...)+after, ""), asOnlyA)
		testkit.Equal(t, got.status, 200)
		testkit.Equal(t, strings.Join(r.api.Refusals(), "\n"), "")
	}
	t.Run("the turn limit", func(t *testing.T) {
		resume(begin(standin.Use("a__echo", `{"say":"this"}`), "pause_turn"), "")
		testkit.Contains(t, r.last().Last().String(), "this")
	})
	t.Run("cut short", func(t *testing.T) {
		turn := standin.Use("a__write", "{}")
		turn.Stop = "max_tokens"
		resume(begin(turn, "max_tokens"), ","+more)
		testkit.Contains(t, r.sentMessages(), "not run")
		testkit.Contains(t, testkit.Read(r.journal), "!write")
	})
	t.Run("the caller's own call is pruned", func(t *testing.T) {
		blocks := begin(standin.Use("mine", "{}", "a__echo", "{}"), "tool_use")
		resume(slices.Delete(blocks, 1, 2), ","+more)
		testkit.Contains(t, r.sentMessages(), "a__echo", "!mine")
	})
}

func TestTextAfterASealedCallIsStreamedAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	seen := make(chan struct{})
	defer close(seen)
	blocks := []standin.Block{{Name: "a__echo", Input: "{}"}, {Text: "Early"}}
	r.api.Play(standin.Script(standin.Turn{Blocks: blocks, BeforeStop: func() { <-seen }}, standin.Say("Done.")))
	response, err := r.open(t.Context(), "/v1/messages", request("", hello, `,"stream":true`), asOnlyA)
	testkit.Equal(t, err, nil)
	defer response.Body.Close()
	var stream []byte
	for !bytes.Contains(stream, []byte("Early")) {
		piece := make([]byte, 4096)
		stream = append(stream, piece[:testkit.Must(response.Body.Read(piece))]...)
	}
	testkit.Contains(t, stream, "!tool_use", "!input_json_delta")
}

func pack(content []byte) string {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(content)
	_ = packer.Close()
	return "mcpbridge_turn_v1_" + base64.RawURLEncoding.EncodeToString(packed.Bytes())
}

func envelope(data string) string {
	return `{"type":"redacted_thinking","data":` + string(rawjson.String(data)) + `}`
}

const sealedTurn = `{"blocks":[{"type":"text","text":"Hi"},{"type":"tool_use","id":"t","name":"a__write","input":{}}],` +
	`"results":[{"type":"tool_result","tool_use_id":"t","content":"ok"}]}`

func TestBadEnvelopesAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	good := pack([]byte(sealedTurn))
	large := envelope(pack([]byte(sealedTurn + strings.Repeat(" ", 17<<20))))
	nested := strings.Replace(sealedTurn, `{"type":"text","text":"Hi"}`, envelope(good), 1)
	for name, c := range map[string]struct{ message, want string }{
		"cut":            {assistant(envelope(good[:len(good)-3])), "damaged"},
		"lengthened":     {assistant(envelope(good + "AAAA")), "damaged"},
		"not a turn":     {assistant(envelope(pack([]byte("[]")))), "damaged"},
		"nested":         {assistant(envelope(pack([]byte(nested)))), "damaged"},
		"newer":          {assistant(envelope("mcpbridge_turn_v2_AAAA")), "upgrade mcpbridge"},
		"large together": {assistant(large, large), "32 MB"},
		"from the user":  {`{"role":"user","content":[` + envelope(good) + `]}`, "assistant message"},
	} {
		t.Run(name, func(t *testing.T) {
			got := r.send("/v1/messages", request("", hello+","+c.message+","+more, ""))
			testkit.Equal(t, got.status, 400)
			testkit.Contains(t, got.body, "messages.1: ", c.want)
		})
	}
	testkit.Equal(t, len(r.api.Requests())+len(r.api.Refusals()), 0)
}

// Whatever an envelope holds, it is refused or goes upstream unfolded.
func FuzzEnvelope(f *testing.F) {
	f.Add([]byte(sealedTurn), true)
	f.Add([]byte(`{"blocks":[{"type":"text"},{"type":"fallback"}],"results":[{"type":"tool_result"}]}`), true)
	f.Add([]byte(strings.TrimPrefix(pack([]byte(sealedTurn)), "mcpbridge_turn_")), false)
	r := mirrored(f)
	f.Fuzz(func(t *testing.T, content []byte, packed bool) {
		r.t = t
		data := "mcpbridge_turn_" + string(content)
		if packed {
			data = pack(content)
		}
		message := assistant(`{"type":"text","text":"Hi there"}`, envelope(data))
		got := r.send("/v1/messages", request("", hello+","+message+","+more, ""))
		if got.status != 200 {
			testkit.Equal(t, got.status, 400)
			testkit.Contains(t, got.body, "redacted_thinking")
			return
		}
		testkit.Expect(t, json.Valid(got.body), "valid JSON, got %s", got.body)
		testkit.Contains(t, got.body, "tool_result", "!"+data)
	})
}
