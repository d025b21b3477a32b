package bridge_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var (
	done  = standin.Say("Done.")
	write = standin.Use("a__write", `{"tag":"w"}`)
)

func with(turn standin.Turn, change func(*standin.Turn)) standin.Turn {
	change(&turn)
	return turn
}

func TestATurnThatStopsShortRunsNoSideEffect(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	for _, reason := range strings.Fields("stop_sequence max_tokens model_context_window_exceeded refusal schema_enforcement_failed server_timeout new_reason") {
		conversation := new(bridge.Conversation)
		result := r.run(bridge.Request{Conversation: conversation}, with(write, func(t *standin.Turn) { t.Stop = reason }))
		testkit.Equal(t, result.StopReason, reason)
		testkit.Differs(t, result.Reason, "")
		testkit.Equal(t, r.run(bridge.Request{Conversation: conversation}, done).Text, "Done.") // it can go on
	}
	r.run(bridge.Request{}, standin.Use("a__write", `{"tag":"cut`), done)
	testkit.Contains(t, r.lastRequest().Last().String(), "not a whole JSON object")
	testkit.Equal(t, r.events(), "")
	testkit.Equal(t, r.run(bridge.Request{}, with(standin.Say(standin.Paused), func(t *standin.Turn) { t.Stop = "pause_turn" }), done).Turns, 2)
}

func TestReadsStartWhileTheModelStreams(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	turn := standin.Use("a__read", `{"tag":"1"}`, "a__write", `{"tag":"2"}`, "a__read", `{"tag":"3"}`)
	turn.BeforeStop = func() {
		testkit.Await(t, r.journal, "end 1")
		time.Sleep(50 * time.Millisecond) // room for a mistake
		testkit.Equal(t, r.events(), "start 1, end 1")
	}
	r.run(bridge.Request{}, turn, done)
	testkit.Equal(t, r.events(), "start 1, end 1, start 2, end 2, start 3, end 3")
}

func TestRetriesRunNothingTwice(t *testing.T) {
	for name, fault := range map[string]standin.Turn{
		"429": {Status: 429, Header: map[string]string{"Retry-After": "0"}}, "529": {Status: 529},
		"error": with(write, func(t *standin.Turn) { t.Break = "error" }),
		"cut":   with(write, func(t *standin.Turn) { t.Break = "cut" }),
		"stall": with(write, func(t *standin.Turn) { t.Break = "stall" }),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, bridge.Config{Limits: bridge.Limits{Stall: 2 * time.Second}}, "a")
			testkit.Equal(t, r.run(bridge.Request{}, fault, write, done).Text, "Done.")
			testkit.Equal(t, r.events(), "start w, end w")
		})
	}
}

func TestRetriesEnd(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	for wait, want := range map[string]string{"0": "gave up after 6 tries", "3600": "a wait of 1h"} {
		result, err := r.try(&bridge.Caller{Yes: true}, bridge.Request{}, write, standin.Turn{Status: 429, Header: map[string]string{"Retry-After": wait}})
		testkit.Fails(t, err, "429", want)
		testkit.Equal(t, len(result.Messages), 3) // the work so far
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	echo := standin.Use("a__echo", "{}")
	outcome := func(result *bridge.Result) string { return fmt.Sprint(result.StopReason, " ", result.Turns) }
	testkit.Equal(t, outcome(r.run(bridge.Request{Limits: bridge.Limits{MaxTurns: 4}}, echo)), "max_turns 4")
	testkit.Equal(t, outcome(r.run(bridge.Request{}, standin.Use("a__fail", "{}"))), "repeated_failure 3")
	long := `{"result":{"isError":true,"content":"` + strings.Repeat("x", 50_000) + `"}}` // each is shortened with another id
	testkit.Equal(t, outcome(r.run(bridge.Request{}, standin.Use("a__raw", long))), "repeated_failure 3")
	testkit.Equal(t, outcome(r.run(bridge.Request{Limits: bridge.Limits{MaxCost: 0.3}}, with(echo, func(t *standin.Turn) { t.Tokens = 100_000 }))), "max_cost 2")
	testkit.Equal(t, r.run(bridge.Request{Limits: bridge.Limits{RunTime: 300 * time.Millisecond}}, standin.Use("a__read", `{"ms":60000}`)).StopReason, "timeout")
	_, err := r.try(new(bridge.Caller), bridge.Request{Model: "claude-unpriced-1", Limits: bridge.Limits{MaxCost: 1}})
	testkit.Fails(t, err, "none is known for claude-unpriced-1")
	testkit.Equal(t, r.run(bridge.Request{Model: "claude-unpriced-1"}, done).Cost, nil)
}

func TestToolChoice(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a", "b")
	for choice, want := range map[string]string{
		"auto": "{auto  true} {auto  true}", "any": "{any  true} {auto  true}", "none": "{none  false} {none  false}", "b__echo": "{tool b__echo true} {auto  true}",
	} {
		before := len(r.api.Requests())
		r.run(bridge.Request{Model: "claude-sonnet-4-6", ToolChoice: choice, NoParallel: true}, standin.Use("b__echo", "{}"), done)
		requests := r.api.Requests()[before:]
		testkit.Equal(t, fmt.Sprint(*requests[0].ToolChoice, *requests[1].ToolChoice), want)
	}
	_, err := r.try(new(bridge.Caller), bridge.Request{ToolChoice: "any"})
	testkit.Fails(t, err, "refuse a forced tool choice", "claude-sonnet-4-6")
	testkit.Equal(t, len(r.api.Refusals()), 1)
	_, err = r.try(new(bridge.Caller), bridge.Request{ToolChoice: "b__ecko"})
	testkit.Fails(t, err, "did you mean b__echo")
}

func TestApprovals(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	for choice, want := range map[tool.Choice]string{tool.Once: "2 did w", tool.ThisConversation: "1 did w", tool.No: "2 not run: the user declined this call: too risky"} {
		asked := 0
		conversation := new(bridge.Conversation)
		for range 2 {
			testkit.Must(r.try(&bridge.Caller{Approve: func(context.Context, tool.Approval) (tool.Answer, error) {
				asked++
				return tool.Answer{Choice: choice, Reason: "too risky"}, nil
			}}, bridge.Request{Conversation: conversation}, write, done))
		}
		testkit.Equal(t, fmt.Sprint(asked, " ", r.lastRequest().Last().String()), want)
	}
	result := testkit.Must(r.try(new(bridge.Caller), bridge.Request{}, standin.Use("a__fetch", "{}", "a__echo", "{}"), done))
	testkit.Contains(t, fmt.Sprint(result.Denied), "a__fetch unapproved", "add a__fetch to Permissions.Allow", "!a__echo")
}

func TestThePrefixIsFrozenAndCached(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{System: strings.Repeat("Be brief. ", 500)}, "a -instructions Mind-the-gap.", "b")
	conversation := new(bridge.Conversation)
	var many []string
	for range 30 { // more blocks than a cache look-up goes back
		many = append(many, "b__echo", "{}")
	}
	r.run(bridge.Request{Conversation: conversation}, standin.Use("bridge__search_tools", `{"query":"b__echo"}`), standin.Use(many...), done)
	first := r.api.Requests()[1]
	testkit.Contains(t, first.System.String(), "Mind-the-gap.", "a, b", "bridge__search_tools")
	testkit.Equal(t, fmt.Sprint(first.Last()[0].Content[0].Type, len(first.Last()[0].Content)), "tool_reference1")

	testkit.Equal(t, r.Apply(bridge.Config{Servers: r.cfg.Servers[:1]}), nil)
	r.run(bridge.Request{Conversation: conversation}, standin.Use("b__echo", "{}"), done)
	testkit.Contains(t, r.lastRequest().Last().String(), "no longer has it")
	requests := r.api.Requests()
	for i, request := range requests[1:] {
		before := requests[i].Usage
		testkit.Equal(t, request.Usage.CacheRead, before.CacheRead+before.CacheWrite)
		testkit.Equal(t, request.Usage.Input, 0)
	}
}

func TestCompaction(t *testing.T) {
	var pixel bytes.Buffer
	_ = png.Encode(&pixel, image.NewGray(image.Rect(0, 0, 1, 1)))
	shot := func(padding int) string {
		return fmt.Sprintf(`{"result":{"content":[{"type":"image","data":%q}]}}`, base64.StdEncoding.EncodeToString(append(pixel.Bytes(), make([]byte, padding)...)))
	}
	var album []string
	for range 35 {
		album = append(album, "a__raw", shot(0))
	}
	for name, turns := range map[string][]standin.Turn{
		"tokens": {with(write, func(t *standin.Turn) { t.Tokens = 180_000 })},
		"images": {standin.Use(album...), standin.Use(album...), standin.Use(album...)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, bridge.Config{Model: "claude-unpriced-1"}, "a")
			testkit.Equal(t, r.run(bridge.Request{}, append(turns, write, done)...).Text, "Done.")
			testkit.Equal(t, r.lastRequest().Messages[0].Content[0].Type, "compaction")
		})
	}
}

func TestCompactionThatCannotHelpIsNotRepeated(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Model: "claude-unpriced-1"}, "a")
	r.run(bridge.Request{Limits: bridge.Limits{MaxTurns: 6}}, with(write, func(t *standin.Turn) { t.Tokens = 180_000 }))
	testkit.Equal(t, len(r.api.Requests()), 6+1)
}

func TestCompactionBeforeTheRequestLimit(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	conversation := new(bridge.Conversation)
	pdf := base64.StdEncoding.EncodeToString(append([]byte("%PDF-"), make([]byte, 15<<20)...))
	r.run(bridge.Request{Conversation: conversation, Messages: []json.RawMessage{
		[]byte(`{"role":"user","content":[{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"` + pdf + `"}}]}`),
	}}, done)
	testkit.Equal(t, len(r.api.Requests()), 1) // the file that was asked about is not summarized away
	r.run(bridge.Request{Conversation: conversation, Prompt: "Sum it up."}, done)
	testkit.Equal(t, r.lastRequest().Last().String(), "Sum it up.")
	testkit.Below(t, len(r.lastRequest().Body), 1<<20)
}

func TestOnlyATurnThatWritesWaitsForTheDisk(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	syncs := 0
	conversation := &bridge.Conversation{Sync: func() error {
		syncs++
		return nil
	}}
	_, err := r.try(&bridge.Caller{Yes: true}, bridge.Request{Conversation: conversation},
		standin.Use("a__echo", `{}`), standin.Use("a__echo", `{}`, "a__write", `{}`, "a__write", `{}`), standin.Say("Done."))
	testkit.Equal(t, err, nil)
	testkit.Equal(t, syncs, 1)
}

func TestAWriteDoesNotRunUnlessItsTurnIsOnTheDisk(t *testing.T) {
	t.Parallel()
	for name, sync := range map[string]func() error{
		"error": func() error { return errors.New("the disk is gone") },
		"panic": func() error { panic("the disk is gone") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, bridge.Config{}, "a")
			_, err := r.try(&bridge.Caller{Yes: true}, bridge.Request{Conversation: &bridge.Conversation{Sync: sync}},
				standin.Use("a__write", `{"tag":"1"}`, "a__write", `{"tag":"2"}`))
			testkit.Fails(t, err, "the disk is gone")
			testkit.Equal(t, r.events(), "")
		})
	}
}

func TestWhatCannotBeSavedDoesNotRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	conversation := &bridge.Conversation{Save: func(entry agent.Entry) error {
		if entry.Kind == agent.EntryResult {
			return errors.New("no space left on device")
		}
		return nil
	}}
	_, err := r.try(&bridge.Caller{Yes: true}, bridge.Request{Conversation: conversation}, standin.Use("a__write", `{"tag":"1"}`, "a__write", `{"tag":"2"}`))
	testkit.Fails(t, err, "cannot be saved", "no space left")
	testkit.Equal(t, r.events(), "start 1, end 1")
}
