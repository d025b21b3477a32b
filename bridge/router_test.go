package bridge_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestEveryCallGetsItsResultInOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a", "dead -no-such-flag", "slow -delay 1m")
	results := r.execute("a__read", `{"tag":"x","ms":30}`, "a__fail", "{}", "a__ecko", "{}", "dead__x", "{}", "a__echo", `{"n":9007199254740993}`, "a__crash", "{}")
	for i, want := range []string{"did x", "it broke", "did you mean a__echo?", `not run: server "dead"`, `{"n":9007199254740993}`, "outcome is unknown"} {
		testkit.Equal(t, results[i].ToolUseID, fmt.Sprint("t", i))
		testkit.Equal(t, results[i].IsError, i != 0 && i != 4)
		testkit.Contains(t, results[i].Content.String(), want)
	}
}

func TestOrderOfCalls(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a", "b", "parallel")
	r.execute("a__read", `{"tag":"1","ms":30}`, "b__write", `{"tag":"2","ms":30}`, "a__write", `{"tag":"3","ms":10}`, "b__read", `{"tag":"4"}`)
	testkit.Equal(t, r.events(), "start 1, end 1, start 2, end 2, start 3, end 3, start 4, end 4")
	// Each of these answers only once the other has arrived.
	testkit.Contains(t, r.execute("a__get_weather", `{"n":2}`, "a__get_weather", `{"n":2}`).String(), "sunny")
	testkit.Contains(t, r.execute("parallel__elicit", `{"n":2}`, "parallel__elicit", `{"n":2}`).String(), "decline")
}

func TestTurnsThatRunNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	const use = `{"type":"tool_use","id":"t","name":"a__write","input":{}}`
	for turn, want := range map[string]string{
		`{"stop_reason":"max_tokens","content":[` + use + `]}`: "not run: the model's turn stopped for max_tokens",
		`[` + use + `,` + use + `]`:                            `needs an "id" of its own`,
		`[{"role":"assistant","content":[` + use + `]}]`:       "not a list of messages",
		`{"role":"assistant","content":"Hello."}`:              `"content":[]`,
		`[` + use: "invalid JSON",
		`"hello"`: "not an assistant message",
	} {
		answer, err := r.Execute(t.Context(), new(bridge.Caller), []byte(turn))
		testkit.Contains(t, fmt.Sprint(string(answer), err), want)
	}
	testkit.Equal(t, r.events(), "")
}

func TestToolsArray(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Pinned: []string{"b__echo"}, Permissions: bridge.Permissions{Deny: []string{"a__odd.write"}}}, "b -delay 50ms", "a", "dead -no-such-flag")
	set := testkit.Must(r.Tools(t.Context(), new(bridge.Caller), bridge.DeferNever))
	tools := testkit.Decode[[]standin.Tool](t, set.JSON())
	testkit.Equal(t, fmt.Sprint(len(tools), " ", set.Failed[0].Server), "34 dead")
	byName := func(a, b standin.Tool) int { return strings.Compare(a.Name, b.Name) }
	testkit.Expect(t, slices.IsSortedFunc(tools, byName), "tools in the order of their names, got %v", tools)
	testkit.Equal(t, slices.IndexFunc(tools, func(tool standin.Tool) bool { return tool.CacheControl != nil }), 33)

	deferred := testkit.Must(r.Tools(t.Context(), new(bridge.Caller), bridge.DeferIfMany)).JSON()
	testkit.Equal(t, standin.Accepts(string(deferred), `[{"role":"user","content":"hi"}]`), "")
	var loaded []string
	for _, tool := range testkit.Decode[[]standin.Tool](t, deferred) {
		if !tool.Deferred {
			loaded = append(loaded, tool.Name)
		}
	}
	testkit.Equal(t, strings.Join(loaded, " "), "b__echo bridge__read_result bridge__run_script bridge__search_tools")
	_, err := r.Tools(t.Context(), &bridge.Caller{Servers: []string{"dead"}}, bridge.DeferNever)
	testkit.Fails(t, err, `server "dead" failed`)
}

func TestAChangeOfConfigLetsCallsFinish(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a", "b")
	gate := filepath.Join(t.TempDir(), "gate")
	r.execute("b__echo", "{}")
	kept := r.Status()[1].PID
	var call sync.WaitGroup
	call.Go(func() {
		testkit.Contains(t, r.execute("a__write", fmt.Sprintf(`{"tag":"w","until":%q}`, gate)).String(), "did w")
	})
	testkit.Await(t, r.journal, "start w")
	r.cfg.Servers = slices.Clone(r.cfg.Servers)
	r.cfg.Servers[0].Env = map[string]string{"NEW": "1"}
	testkit.Equal(t, r.Apply(r.cfg), nil)
	call.Go(func() { testkit.Contains(t, r.execute("a__env", "{}").String(), "NEW=1") })
	testkit.Write(t, gate, "")
	call.Wait()
	testkit.Equal(t, r.Status()[1].PID, kept)
}

var (
	pointer    = regexp.MustCompile(`id "(\w+)" and offset (\d+)`)
	pageFooter = regexp.MustCompile(`\n\n\[(?:\d+ bytes remain; go on at offset (\d+)|End of the result[^]]*)\.\]$`)
)

func TestALongResultLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Limits: bridge.Limits{InlineBytes: 1000}}, "a")
	rapid.Check(t, func(p *rapid.T) {
		piece := rapid.StringOfN(rapid.SampledFrom([]rune("a€🌲\n\"")), 1, 5, -1).Draw(p, "piece")
		whole := "START" + strings.Repeat(piece, 1001) + "END"
		short := r.execute("a__big", fmt.Sprintf(`{"tag":%s,"n":1001}`, testkit.Must(json.Marshal(piece))))[0].Content[0].Text
		match := pointer.FindStringSubmatch(short)
		read, _, _ := strings.Cut(short, "\n\n[Shortened")
		if len(short) > 1000 || !strings.HasSuffix(short, "END") || strings.ContainsRune(short, utf8.RuneError) {
			p.Fatal(short)
		}
		for offset := match[2]; offset != ""; {
			page := r.execute("bridge__read_result", fmt.Sprintf(`{"id":%q,"offset":%s}`, match[1], offset))[0].Content[0].Text
			offset = pageFooter.FindStringSubmatch(page)[1]
			read += pageFooter.ReplaceAllString(page, "")
		}
		if read != whole {
			p.Fatalf("read %q", read)
		}
	})
}

func TestSearchingALongResult(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	line := strings.Repeat("x", 50_000) + "needle[0]" + strings.Repeat("y", 50_000)
	id := pointer.FindStringSubmatch(r.execute("a__big", `{"n":1,"tag":"`+line+`"}`).String())[1]
	for _, pattern := range []string{`ne+dle`, `needle[0]`, `needle[`} {
		found := r.execute("bridge__read_result", fmt.Sprintf(`{"id":%q,"pattern":%q}`, id, pattern)).String()
		testkit.Contains(t, found, "[offset 49885]", "xneedle[0]y")
		testkit.Below(t, len(found), 400)
	}
	testkit.Contains(t, r.execute("bridge__read_result", `{"id":"../../etc/passwd"}`).String(), "no stored result")
	denied := testkit.Must(r.Call(t.Context(), &bridge.Caller{Deny: []string{"a__big"}}, "bridge__read_result", []byte(`{"id":"`+id+`"}`)))
	testkit.Contains(t, denied, "a__big is denied", "!xxx")
	testkit.Contains(t, testkit.Must(r.Call(t.Context(), new(bridge.Caller), "a__big", []byte(`{"n":1,"tag":"`+line+`"}`))), line)
}

func TestResourcesFollowTheRules(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Permissions: bridge.Permissions{Deny: []string{"open__write", "shut__read"}, Ask: []string{"asks__*"}}},
		"open -resources", "shut -resources", "asks -resources")
	testkit.Contains(t, r.execute("bridge__list_resources", "{}").String(), "Server open:\nnote://1 | first note", "Server asks:\nnot listed", "!shut")
	for server, want := range map[string]string{"open": "the note's text", "shut": "deny them", "asks": "needs approval", "": `give "server" too`} {
		testkit.Contains(t, r.execute("bridge__read_resource", `{"uri":"note://1","server":"`+server+`"}`).String(), want)
	}
}
