package agent

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// carry makes the fields of the next request from those of the one that has been answered.
func (l *loop) carry(response *claude.Response) error {
	dropOneTimeTokens(&l.fields)
	l.noteIgnoredChoice(response)
	l.unforce()
	container := rawjson.Get(response.Message, "container")
	if rawjson.Text(container, "id") == "" || bytes.Equal(container, l.conversation.Container) {
		return nil
	}
	err := l.conversation.Record(EntrySetup, rawjson.Marshal(Setup{Container: container}))
	useContainer(&l.fields, rawjson.Get(container, "id"))
	return err
}

func dropOneTimeTokens(fields *rawjson.Object) {
	fields.Take("fallback_credit_token")
	if resumption := rawjson.Parse(fields.Get("resumption")); resumption.Take("token") != nil {
		fields.Set("resumption", resumption.JSON())
	}
}

// noteIgnoredChoice tells the caller of a forced choice that led to no call, as it can behind Ollama.
func (l *loop) noteIgnoredChoice(response *claude.Response) {
	isCall := func(block claude.Block) bool { return strings.HasSuffix(block.Type, "tool_use") }
	if forces(l.fields.Get("tool_choice")) && response.StopReason == "end_turn" && !slices.ContainsFunc(response.Content, isCall) {
		l.session.Caller.Notify("the model's server ignored the forced tool choice, and no tool was called; ask for the call in the prompt")
	}
}

// unforce frees the model's choice of tool, which can be forced for the first turn only.
func (l *loop) unforce() {
	if !forces(l.fields.Get("tool_choice")) {
		return
	}
	choice := rawjson.Parse(l.fields.Get("tool_choice"))
	choice.Set("type", rawjson.String("auto"))
	choice.Take("name")
	l.fields.Set("tool_choice", choice.JSON())
}

func (l *loop) forbidsCalls() bool {
	return rawjson.Text(l.fields.Get("tool_choice"), "type") == "none"
}

func forces(choice json.RawMessage) bool {
	kind := rawjson.Text(choice, "type")
	return kind == "any" || kind == "tool"
}

// container returns the id of the conversation's container as JSON, or nil if it has none that is alive.
func (c history) container() json.RawMessage {
	expires, err := time.Parse(time.RFC3339, rawjson.Text(c.Container, "expires_at"))
	if err == nil && time.Now().After(expires) {
		return nil
	}
	return bytes.Clone(rawjson.Get(c.Container, "id"))
}

// useContainer keeps what else the caller has said of the container, such as its skills. A nil id is none.
func useContainer(fields *rawjson.Object, id json.RawMessage) {
	given := fields.Take("container")
	settings := rawjson.Parse(given)
	settings.Take("id")
	switch {
	case len(settings) > 0 && id != nil:
		fields.Set("container", rawjson.With(given, "id", id))
	case len(settings) > 0:
		fields.Set("container", settings.JSON())
	case id != nil:
		fields.Set("container", id)
	}
}

func (l *loop) dropContainer() (string, error) {
	useContainer(&l.fields, nil)
	err := l.conversation.Record(EntrySetup, json.RawMessage(`{"container":null}`))
	return "the code execution container is gone, so a new one is used", err
}
