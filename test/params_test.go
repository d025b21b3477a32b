package test

import (
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestExecuteNamesAWrongParam(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	write := `"content":[` + useBlock("a__write", `{"tag":"w"}`) + `]`
	for _, c := range []struct{ name, params, named string }{
		{"a misspelt deny", `{` + write + `,"denny":["a__write"]}`, "denny"},
		{"a misspelt deny beside a role", `{"role":"assistant",` + write + `,"denny":["a__write"]}`, "denny"},
		{"a misspelt servers", `{` + write + `,"server":["b"]}`, "server"},
		{"a deny that is no list", `{` + write + `,"deny":7}`, "deny"},
		{"no content", `{}`, "content"},
		{"a number as content", `{"content":7}`, "content"},
		{"null as content", `{"content":null}`, "content"},
		{"an object that is no block", `{"content":{"name":"a__write"}}`, "content"},
		{"a list of what is no block", `{"content":[7]}`, "content"},
	} {
		t.Run(c.name, func(t *testing.T) {
			answer := u.on(t).dial().call("tools/execute", c.params)
			testkit.Contains(t, answer, `"code":-32602`, c.named)
		})
	}
	if ran := u.order(); ran != "" {
		t.Errorf("a request with a wrong param ran: %s", ran)
	}
}

func TestExecuteTakesAWholeResponse(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	response := `{"id":"msg_1","type":"message","role":"assistant","model":"claude-sonnet-5-6","container":null,` +
		`"stop_reason":"tool_use","stop_sequence":null,"usage":{"input_tokens":1,"output_tokens":1},` +
		`"content":[` + useBlock("a__write", `{"tag":"w"}`) + `]}`
	testkit.Contains(t, u.dial().call("tools/execute", response), "did w")
}
