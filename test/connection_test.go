package test

import (
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestAConnectionKeepsItsVariables(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.fake(), "env", object{"WHO": "${WHO:-nobody}"})}, nil)
	path := strings.TrimSpace(u.ok("socket"))
	opened, other := dial(t, path), dial(t, path)
	testkit.Contains(t, opened.call("connection/open", `{"deny":["a__nothing"]}`), "-32602", "a__nothing matches no tool")
	testkit.Contains(t, opened.call("connection/open", `{"env":{"WHO":"me"}}`), `"max_message":`)
	testkit.Contains(t, opened.call("tools/call", `{"name":"a__env"}`), "WHO=me")
	testkit.Contains(t, other.call("tools/call", `{"name":"a__env"}`), "WHO=nobody")
}

func TestACallsErrorHasItsOutcome(t *testing.T) {
	t.Parallel()
	l := fakeUser(t, nil).dial()
	testkit.Contains(t, l.call("tools/call", `{"name":"a__write","deny":["a__write"]}`), `"data":{"outcome":"not-run"}`)
	testkit.Contains(t, l.call("tools/call", `{"name":"a__crash"}`), `"data":{"outcome":"unknown"}`)
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	testkit.Contains(t, l.call("tools/call", `{"name":"a__echo","arguments":{"x":`+deep+`}}`), `"id":1,`, "-32700")
}

func TestARoundedTurnRunsNoCallWithABigInteger(t *testing.T) {
	t.Parallel()
	l := fakeUser(t, nil).dial()
	for input, want := range map[string]string{
		`{"n":9007199254740991}`:              "!is_error",
		`{"x":1e30,"tag":"9007199254740993"}`: "!is_error",
		`{"n":9007199254740992}`:              "not run: 9007199254740992 has too many digits",
		`{"x":[{"y":-99999999999999999999}]}`: "not run: -99999999999999999999 has too many digits",
	} {
		testkit.Contains(t, l.call("tools/execute", `{"rounded":true,"turn":`+useBlock("a__echo", input)+`}`), `"tool_result"`, want)
	}
}
