package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// The events of Claude Code's format.
const (
	PreToolUse        = "PreToolUse"
	PostToolUse       = "PostToolUse"
	PermissionRequest = "PermissionRequest"
)

// ProjectVariable tells a command its project's folder.
const ProjectVariable = "CLAUDE_PROJECT_DIR"

// A Trigger says when a hook in Claude Code's format runs.
type Trigger struct {
	Event   string
	Matcher Matcher
	// Own is set in the user's own config. Only such a hook may answer a question.
	Own bool
}

// A Program is a hook of the config, of either kind.
type Program interface {
	tool.Hook
	// Name names the hook in messages.
	Name() string
	// Check reports why the hook cannot run.
	Check() error
}

// New returns the hook that spec describes. It is a [tool.ApprovalHook] only for [PermissionRequest].
func New(spec Spec) Program {
	switch {
	case spec.Trigger == nil:
		return &Hook{Spec: spec}
	case spec.Trigger.Event == PermissionRequest:
		return approvalCommand{command{spec}}
	}
	return command{spec}
}

// A command is shell code that runs once for each call that it matches.
type command struct{ Spec }

type approvalCommand struct{ command }

// Name gives the script or the program, and no argument, which may be a secret.
func (c command) Name() string {
	script := regexp.MustCompile(`[\w.-]+\.(py|sh|[cm]?[jt]s|rb|pl)\b`).FindString(c.Command)
	program, _, _ := strings.Cut(strings.Fields(c.Command)[0], "=")
	return cmp.Or(script, filepath.Base(strings.Trim(program, `"';`))) + " (" + c.Trigger.Event + ")"
}

// Before implements [tool.Hook].
func (c command) Before(ctx context.Context, call tool.Invocation) (json.RawMessage, error) {
	out, err := c.fire(ctx, PreToolUse, call)
	if err != nil {
		return nil, err
	}
	if out.PermissionDecision == "ask" || out.PermissionDecision == "defer" {
		return out.UpdatedInput, fmt.Errorf("hook %s %w: %s", c.Name(), tool.ErrAsk, out.reason())
	}
	return out.UpdatedInput, nil
}

// After implements [tool.Hook].
func (c command) After(ctx context.Context, call tool.Invocation, result json.RawMessage) (json.RawMessage, error) {
	out, err := c.fire(ctx, PostToolUse, call, rawjson.Member{Key: "tool_response", Value: result})
	if err != nil {
		return nil, err
	}
	return out.replace(result), nil
}

// Asked implements [tool.ApprovalHook].
func (c approvalCommand) Asked(ctx context.Context, question tool.Approval) (tool.Answer, error) {
	id := rawjson.Member{Key: "approval_id", Value: rawjson.String(question.Question)}
	out, err := c.fire(ctx, PermissionRequest, question.Invocation, id)
	switch {
	case err != nil || out.Behavior == "":
		return tool.Answer{}, err
	case !c.Trigger.Own:
		return tool.Answer{}, fmt.Errorf("hook %s cannot answer, as it is not in your own config", c.Name())
	case out.Behavior == "allow":
		return tool.Answer{Choice: tool.Once}, nil
	}
	return tool.Answer{Choice: tool.No, Reason: fmt.Sprintf("hook %s refused: %s", c.Name(), out.reason())}, nil
}

// fire runs the command if it is for that event and call. A refusal is an error.
func (c command) fire(ctx context.Context, event string, call tool.Invocation, more ...rawjson.Member) (output, error) {
	if event != c.Trigger.Event || !c.Trigger.Matcher.matches(call) {
		return output{}, nil
	}
	input := rawjson.Object{
		{Key: "hook_event_name", Value: rawjson.String(event)},
		{Key: "session_id", Value: rawjson.String(call.Conversation)},
		{Key: "transcript_path", Value: rawjson.String("")},
		{Key: "permission_mode", Value: rawjson.String("default")},
		{Key: "cwd", Value: rawjson.String(c.Env[ProjectVariable])},
		{Key: "profile", Value: rawjson.String(call.Profile)},
		{Key: "tool_name", Value: rawjson.String("mcp__" + claudeCodeName(call))},
		{Key: "tool_use_id", Value: rawjson.String(call.UseID)},
		{Key: "tool_input", Value: call.Arguments},
	}
	timeout := cmp.Or(c.Timeout, 10*time.Minute)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf(`no answer within %v (its "timeout")`, timeout))
	defer cancel()
	ended, err := c.run(ctx, c.Command, append(rawjson.Clean(slices.Concat(input, more).JSON()), '\n'))
	var out output
	if err == nil {
		out, err = readOutput(event, ended)
	}
	switch {
	case err != nil:
		return output{}, fmt.Errorf("hook %s failed: %w", c.Name(), err)
	case out.blocks():
		return output{}, fmt.Errorf("hook %s refused: %s", c.Name(), out.reason())
	}
	return out, nil
}

// Check looks at the command's syntax, and for its program if that is a plain word. It does not run it.
func (c command) Check() error {
	const check = `"${BASH:-sh}" -n -c "$(cat)" || exit; case $0 in *[!A-Za-z0-9_./-]*) ;; */*) test -x "$0" ;; ` +
		`*) command -v "$0" ;; esac || { echo "$0 is missing or not executable" >&2; exit 1; }`
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	ended, err := c.run(ctx, check, []byte(c.Command), strings.Fields(c.Command)[0])
	if err == nil && !ended.state.Success() {
		err = ended.failure()
	}
	if err != nil {
		return fmt.Errorf(`hook %s cannot start (%w); fix it, or take it out of "hooks"`, c.Name(), err)
	}
	return nil
}
