package test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	webSearchTools = `[{"type":"web_search_20260318","name":"web_search"}]`
	totalSchema    = `{"type":"object","properties":{"total":{"type":"integer"}},"additionalProperties":false}`
)

// sentField returns a field of the last request, as JSON.
func (u *user) sentField(key string) string {
	return string(testkit.Decode[map[string]json.RawMessage](u.t, u.lastRequest().Body)[key])
}

func (u *user) sentBetas() string {
	return strings.Join(u.lastRequest().Header.Values("Anthropic-Beta"), ",")
}

func TestFlagsSetRequestFields(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.play(standin.Turn{Thinking: "Pondering\x1b[2J.", Blocks: done.Blocks})
	p := u.start("ask", "go", "-m", "opus", "--effort", "low", "--think", "--beta", "compact-2026-01-12",
		"--set", "metadata.user_id=ann", "--set", "tools="+webSearchTools)
	p.exits(0, "Pondering", "!\x1b")
	testkit.Equal(t, p.stdout.String(), "Done.\n")
	testkit.Equal(t, u.lastRequest().Model, "claude-opus-5-6")
	testkit.Equal(t, u.sentField("output_config"), `{"effort":"low"}`)
	testkit.Equal(t, u.sentField("thinking"), `{"type":"adaptive","display":"summarized"}`)
	testkit.Equal(t, u.sentField("metadata"), `{"user_id":"ann"}`)
	testkit.Contains(t, u.sentField("tools"), "a__echo", "web_search_20260318")
	testkit.Contains(t, u.sentField("system"), u.dir)

	u.ok("ask", "-c", "again", "--set", "metadata=null")
	testkit.Equal(t, u.sentField("output_config"), `{"effort":"low"}`)
	testkit.Equal(t, u.sentField("metadata"), "")
	testkit.Contains(t, u.sentBetas(), "compact-2026-01-12")

	export := u.start("history", "export", u.latestID())
	export.exits(0, "anthropic-beta: compact-2026-01-12")
	body := export.stdout.String()
	testkit.Contains(t, body, `"output_config":{"effort":"low"}`, `!"metadata"`)
	testkit.Equal(t, strings.Count(body, "web_search_20260318"), 1)
	next := strings.TrimSuffix(body, "]}\n") + `,{"role":"user","content":"and then?"}]}`
	if _, refusal := standin.Parse(u.lastRequest().Header, []byte(next), false); refusal != nil {
		t.Errorf("the export is refused: %s", refusal.Message)
	}
}

func TestWrongRequestFieldsCostNoRequest(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	testkit.Write(t, u.dir+"/list.json", "[]")
	for flag, want := range map[string]string{
		"--set=effort":          "write KEY=JSON",
		"--set=a..b=1":          "write KEY=JSON",
		"--set=a={b}":           "not JSON",
		"--set=a=True":          "needs quotes",
		"--set=model=opus":      "use --model",
		"--beta=a,b":            "not the name of a beta",
		"--effort=":             "--effort is empty",
		"--schema=list.json":    "must hold a JSON Schema",
		"--schema=missing.json": "no such file",
	} {
		u.start("ask", "go", flag).exits(2, want)
	}
	testkit.Contains(t, u.dial().call("run", `{"prompt":"go","request":{"messages":[]}}`), "-32602", "the loop's own")
	u.configure(object{"a": u.fake()}, object{"request": object{"stream": false}})
	u.start("--no-daemon", "ask", "go").exits(2, u.config, "the loop's own")
	u.configure(object{"a": u.fake()}, object{"betas": "one"})
	u.start("--no-daemon", "ask", "go").exits(2, u.config, "must be a list")
	testkit.Equal(t, len(u.api.Requests()), 0)
}

func TestRequestFieldsOfUserProjectAndSocket(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, object{
		"request": object{"output_config": object{"effort": "low"}, "metadata": object{"user_id": "ann"}},
		"betas":   []string{"users-beta"},
	})
	inside := u.project("project", object{}, object{
		"request": object{"output_config": object{"effort": "high"}},
		"betas":   []string{"projects-beta"},
	})
	testkit.Contains(t, inside.ok("trust", "--yes"), `request: {"output_config"`, `betas: ["projects-beta"]`)
	inside.ok("ask", "go")
	testkit.Equal(t, u.sentField("output_config"), `{"effort":"high"}`)
	testkit.Equal(t, u.sentField("metadata"), `{"user_id":"ann"}`)
	testkit.Contains(t, u.sentBetas(), "users-beta", "projects-beta")

	params := `{"prompt":"go","request":{"metadata":{"user_id":"bo"}},"betas":["runs-beta"]}`
	testkit.Contains(t, u.dial().call("run", params), "Done.")
	testkit.Equal(t, u.sentField("output_config"), `{"effort":"low"}`)
	testkit.Equal(t, u.sentField("metadata"), `{"user_id":"bo"}`)
	testkit.Contains(t, u.sentBetas(), "users-beta", "runs-beta", "!projects-beta")
}

func TestSchemaPrintsOneValueOrNothing(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	testkit.Write(t, u.dir+"/s.json", totalSchema)
	testkit.Write(t, u.dir+"/shot.png", blankPNG(10, 10))
	remark := standin.Turn{Blocks: []standin.Block{{Text: "Let me look."}, {Name: "a__echo", Input: "{}"}}}
	for _, c := range []struct {
		name   string
		last   standin.Turn
		code   int
		stdout string
	}{
		{"finished", standin.Say("{\n\"total\": 7}"), 0, `{"total":7}` + "\n"},
		{"cut", standin.Turn{Blocks: []standin.Block{{Text: `{"total":7}`}}, Stop: "max_tokens"}, 1, ""},
		{"not JSON", standin.Say("Seven."), 1, ""},
		{"empty", standin.Turn{}, 1, ""},
		{"another shape", standin.Say(`{"total":"7"}`), 1, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			u.play(remark, c.last)
			p := u.on(t).start("ask", "-a", "shot.png", "--schema", "s.json", "--effort", "low", "how much?")
			p.exits(c.code)
			testkit.Equal(t, p.stdout.String(), c.stdout)
			want := `{"effort":"low","format":{"type":"json_schema","schema":` + totalSchema + `}}`
			testkit.Equal(t, u.sentField("output_config"), want)
		})
	}
}

func TestOwnLoopsGetTheServersInstructions(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.fake("-instructions", "Echo first.")}, nil)
	testkit.Contains(t, u.dial().call("tools/list", "{}"), `"instructions":`, "Echo first.")
}

func TestRemarksComeBeforeAnApproval(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	testkit.Write(t, u.dir+"/s.json", totalSchema)
	write := standin.Use("a__write", "{}")
	write.Thinking = "I will save the total first."
	u.play(write, standin.Say(`{"total":7}`))
	p := u.with("NO_COLOR=1").terminal("ask", "--schema", "s.json", "go")
	p.expect(write.Thinking, "")
	p.answer("Approve a__write?", "y\n")
	p.ends(0)
}

func TestWhatIsLearnedOfAModelOutlastsTheProcess(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.play(done)
	for range 2 {
		u.ok("--no-daemon", "ask", "-m", "claude-small-1", "go")
		testkit.Equal(t, u.sentField("max_tokens"), "8000")
	}
	testkit.Equal(t, u.api.Described(), 1)
}

func TestSetIsMergedWithOtherFlags(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	testkit.Write(t, u.dir+"/s.json", totalSchema)
	u.play(standin.Say(`{"total":7}`))
	u.ok("ask", "go", "--schema", "s.json", "--set", `output_config={"effort":"low"}`)
	testkit.Contains(t, u.sentField("output_config"), totalSchema, `"effort":"low"`)
	u.ok("ask", "go", "-m", "claude-sonnet-4-6", "--effort", "low", "--set", "output_config={}",
		"--think", "--set", `thinking={"type":"enabled","budget_tokens":2000}`)
	testkit.Equal(t, u.sentField("output_config"), `{"effort":"low"}`)
	testkit.Equal(t, u.sentField("thinking"), `{"type":"enabled","budget_tokens":2000,"display":"summarized"}`)
	u.start("ask", "go", "--schema", "s.json", "--set", "output_config=null").exits(2, "would drop the schema")
}
