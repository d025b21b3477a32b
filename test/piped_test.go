package test

import (
	"os"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestAPipeGetsEachTurnsTextOnce(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, object{"limits": object{"retries": 1}})
	remark := standin.Turn{Blocks: []standin.Block{{Text: "Let me look."}, {Name: "a__echo", Input: "{}"}}}
	cut := standin.Turn{Blocks: []standin.Block{{Text: "Half"}}, Break: "cut"}
	u.play(remark, cut, done)
	testkit.Equal(t, u.ok("ask", "go"), "Let me look.\nDone.\n")

	u.play(cut)
	p := u.start("ask", "go")
	p.exits(1, "gave up")
	testkit.Equal(t, p.stdout.String(), "Half\n")
}

func TestCtrlCInMidAnswerShowsTheBill(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.play(standin.Turn{Blocks: []standin.Block{{Text: "Half"}}, Break: "stall"})
	p := u.terminal("ask", "go")
	p.expect("Half", "")
	testkit.Equal(t, p.Process.Signal(os.Interrupt), nil)
	p.expect("about $", "")
	p.exits(1, "cancelled", "! 0 tokens in")
}
