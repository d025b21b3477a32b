package mcpclient_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A playlist gives each method its answers in order, and then the last one again.
type playlist struct {
	mu      sync.Mutex
	answers map[string][]string
	heard   []string
}

func (p *playlist) play(method string, _ json.RawMessage) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heard = append(p.heard, method)
	answers := p.answers[method]
	if len(answers) == 0 {
		return ""
	}
	p.answers[method] = answers[min(1, len(answers)-1):]
	return answers[0]
}

func (p *playlist) count(method string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Count(strings.Join(p.heard, " "), method)
}

const (
	badGateway = `502 "id":null`
	aQuestion  = `"inputRequests":{"q":{"method":"elicitation/create","params":{"message":"Sure?"}}}`
)

func taskState(members string) string { return result(`"taskId":"t1","pollIntervalMs":1,` + members) }

var (
	createdTask   = taskState(`"resultType":"task","status":"working"`)
	completedTask = taskState(`"status":"completed","result":{"content":[]}`)
)

func TestATaskOutlivesPassingFailures(t *testing.T) {
	t.Parallel()
	asking := taskState(`"status":"input_required",` + aQuestion)
	p := &playlist{answers: map[string][]string{
		"tools/call":   {createdTask},
		"tasks/get":    {badGateway, `429 "id":null`, failure(-32603, `"message":"busy"`), asking, asking, asking, completedTask},
		"tasks/update": {badGateway, result("")},
	}}
	asked := 0
	agree := func(context.Context, json.RawMessage) (json.RawMessage, error) {
		asked++
		return []byte(`{"action":"accept"}`), nil
	}
	got, err := asModern(p.play).overHTTP(t).try(t.Context(), "t", "{}", mcpclient.Call{Elicit: agree})
	testkit.Equal(t, testkit.Must(got, err), `{"content":[]}`)
	testkit.Equal(t, asked, 1)
	testkit.Equal(t, p.count("tasks/update"), 2)
	testkit.Equal(t, p.count("tools/call"), 1)
	testkit.Equal(t, p.count("tasks/cancel"), 0)
}

func TestATaskThatIsCompleteAtItsCreationIsFetched(t *testing.T) {
	t.Parallel()
	p := &playlist{answers: map[string][]string{
		"tools/call": {taskState(`"resultType":"task","status":"completed"`)},
		"tasks/get":  {completedTask},
	}}
	testkit.Equal(t, testkit.Must(asModern(p.play).overHTTP(t).call("t", "{}")), `{"content":[]}`)
}

func TestACallThatWasTakenIsNeverSaidNotToHaveRun(t *testing.T) {
	const limited = `429 "id":null,"error":{"code":1,"message":"the words"}`
	for name, answers := range map[string]map[string][]string{
		"its polls are limited": {"tools/call": {createdTask}, "tasks/get": {limited}},
		"its task is unknown":   {"tools/call": {createdTask}, "tasks/get": {failure(-32602, `"message":"the words"`)}},
		"its second round":      {"tools/call": {result(`"resultType":"input_required",` + aQuestion), limited}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := &playlist{answers: answers}
			_, err := asModern(p.play).overHTTP(t).try(t.Context(), "t", "{}", mcpclient.Call{Timeout: time.Second})
			testkit.Fails(t, err, "the words", "outcome is unknown", "!not run")
		})
	}
}

func TestAFailedTaskGivesItsError(t *testing.T) {
	t.Parallel()
	p := &playlist{answers: map[string][]string{
		"tools/call": {createdTask},
		"tasks/get":  {taskState(`"status":"failed","error":{"code":-32603,"message":"out of disk","data":{"free":0}}`)},
	}}
	_, err := asModern(p.play).overHTTP(t).call("t", "{}")
	testkit.Fails(t, err, `error -32603: out of disk {"free":0}`)
}

func TestLegacyTasks(t *testing.T) {
	for capabilities, want := range map[string]string{
		`{"tasks":{"requests":{"tools":{"call":{}}}}}`: `{"content":[]}`,
		`{}`: `{"task":{"taskId":"t1","status":"working","pollInterval":1}}`, // taken as the result of a plain call
	} {
		t.Run(capabilities, func(t *testing.T) {
			t.Parallel()
			p := &playlist{answers: map[string][]string{
				"initialize":   {result(`"protocolVersion":"2025-11-25","capabilities":` + capabilities)},
				"tools/list":   {result(`"tools":[{"name":"t","execution":{"taskSupport":"required"}}]`)},
				"tools/call":   {result(`"task":{"taskId":"t1","status":"working","pollInterval":1}`)},
				"tasks/get":    {badGateway, taskState(`"status":"completed"`)},
				"tasks/result": {badGateway, result(`"content":[]`)},
			}}
			testkit.Equal(t, testkit.Must(script(p.play).overHTTP(t).call("t", "{}")), want)
		})
	}
}
