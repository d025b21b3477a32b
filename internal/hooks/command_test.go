package hooks_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func asked(ctx context.Context, dir, code string, own bool) (tool.Answer, error) {
	hook := hooks.New(hooks.Spec{Command: code, Dir: dir, Trigger: &hooks.Trigger{Event: hooks.PermissionRequest, Own: own}})
	call := tool.Invocation{Server: "a", Name: "$(touch x)", Arguments: json.RawMessage(`{"approval_id":"false"}`)}
	return hook.(tool.ApprovalHook).Asked(ctx, tool.Approval{Invocation: call, Question: "q1"})
}

func TestWhoAnswersAQuestion(t *testing.T) {
	deciding := func(fields string) string { return `echo '{"hookSpecificOutput":{"decision":{` + fields + `}}}'` }
	for _, c := range []struct {
		code string
		own  bool
		want tool.Choice
	}{
		{deciding(`"behavior":"allow"`), true, tool.Once},
		{deciding(`"behavior":"deny"`), true, tool.No},
		{deciding(`"behavior":"allow"`), false, ""},
		{deciding(`"behavior":"deny"`), false, ""},
		{deciding(`"behavior":"allow","updatedInput":{}`), true, ""},
		{deciding(`"behavior":"allow"`) + "; exit 1", true, ""},
		{"exit 2", true, ""},
		{"true", true, ""},
	} {
		if answer, err := asked(t.Context(), t.TempDir(), c.code, c.own); answer.Choice != c.want {
			t.Errorf("%s (own: %v) gave %q and %v, want %q", c.code, c.own, answer.Choice, err, c.want)
		}
	}
	if _, is := hooks.New(hooks.Spec{Trigger: &hooks.Trigger{Event: hooks.PreToolUse}}).(tool.ApprovalHook); is {
		t.Error("a PreToolUse hook is told of questions")
	}
}

func TestAHookEndsWithItsQuestion(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := asked(ctx, dir, "echo up > state; sleep 600", true)
		ended <- err
	}()
	testkit.Await(t, dir+"/state", "up")
	cancel()
	testkit.Fails(t, <-ended, "canceled")
}

func TestTheExampleNotifier(t *testing.T) {
	_, lack := exec.LookPath("python3")
	testkit.Needs(t, lack)
	dir := t.TempDir()
	answer, err := asked(t.Context(), dir, testkit.Root()+"/examples/hooks/notify.sh echo 2> told", true)
	testkit.Equal(t, err, nil)
	testkit.Equal(t, answer.Choice, "")
	testkit.Equal(t, testkit.Read(dir+"/told"), "mcp__a____touch_x_ needs approval. To let it run: mcpbridge approve q1\n")
}
