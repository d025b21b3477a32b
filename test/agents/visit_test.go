//go:build agents

package agents

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/agentkit"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A step is a call that the model makes.
type step struct {
	server, tool string
	arguments    object
	want         []string       // parts of the result, as testkit.Contains takes them
	only         *regexp.Regexp // if set, the rest of the result does not count
}

func entity(name string) object {
	return object{"type": "entity", "name": name, "entityType": "row", "observations": []string{}}
}

// steps are the model's work in a project. Those of files come last, since it takes up its roots in the background.
func (c client) steps(u *user, project string) []step {
	echo, diary := "Echo: hello", "Dear diary"
	if c.hook {
		echo = "The hook says no."
	}
	if c.roots {
		diary = "Access denied"
	}
	// Behind the bridge, a server does not get the rest of its client's environment.
	variables := regexp.MustCompile(`\b(CAPITALS|CLAUDE_PROJECT_DIR)\\": \\"[^\\]*`)
	return []step{
		{server: "memory", tool: "create_entities", arguments: object{"entities": []object{entity("fact")}}, want: []string{"fact"}},
		{server: "memory", tool: "delete_entities", arguments: object{"entityNames": []string{"fact"}}, want: []string{"delete_entities"}},
		{server: "memory", tool: "read_graph", want: []string{"fact"}},
		{server: "db", tool: "create_entities", arguments: object{"entities": []object{entity("new row")}}, want: []string{"new row"}},
		{server: "db", tool: "read_graph", want: []string{"row of " + project, "new row"}},
		{server: "everything", tool: "echo", arguments: object{"message": "hello"}, want: []string{echo}},
		{server: "everything", tool: "get-env", want: []string{strings.ToUpper(token)}, only: variables},
		{server: "everything", tool: "get-tiny-image", want: []string{"image/png"}},
		{server: "everything", tool: "get-structured-content", arguments: object{"location": "Chicago"}, want: []string{"humidity"}},
		{server: "everything", tool: "get-resource-links", arguments: object{"count": 1}, want: []string{"resource links"}},
		{server: "files", tool: "list_allowed_directories", want: []string{u.home}},
		{server: "files", tool: "read_text_file", arguments: object{"path": u.path(project + "/note.txt")}, want: []string{"A note in " + project}},
		{server: "files", tool: "read_text_file", arguments: object{"path": u.path("diary.txt")}, want: []string{diary}},
	}
}

// call makes the step's call, also of a tool that the model is not offered.
func (c client) call(s step, offered []agentkit.Tool) *agentkit.Call {
	call := &agentkit.Call{Tool: agentkit.Tool{Name: c.toolName(s.server, s.tool)}, Arguments: json.RawMessage("{}")}
	if s.arguments != nil {
		call.Arguments = json.RawMessage(encode(s.arguments))
	}
	for _, tool := range offered {
		if tool.FullName() == call.Tool.Name {
			call.Tool = tool
			break
		}
	}
	return call
}

// A view is what the model got in one run, as text under a heading for each tool, each result and the prompt.
type view map[string]string

// changing matches what clients tell their model of the time, the date and the session,
// and the list of tools in opencode's refusal, which are compared by themselves.
var changing = regexp.MustCompile(`Available tools: .*|Wall time: [\d.]+|\[Image: source: [^\]]*|(?i:date is|date:|<current_date>).*`)

// visit runs the client in a project, with fresh data, and checks that each step has its effect.
func (c client) visit(u *user, project string) view {
	u.t.Helper()
	testkit.Equal(u.t, os.RemoveAll(u.path("memory.jsonl")), nil)
	u.write(project+"/db.jsonl", encode(entity("row of "+project)))
	steps := c.steps(u, project)
	first, last := c.converse(u, project, steps)

	seen := view{"the prompt": changing.ReplaceAllString(first.Prompt, "")}
	if !strings.Contains(first.Prompt, "Everything Server – Server Instructions") {
		u.t.Errorf("in %s, the model's first request lacks everything's instructions", project)
	}
	for _, tool := range first.Tools {
		seen["tool "+tool.FullName()] = sortKeys(u, tool.Definition)
	}
	for i, s := range steps {
		result := changing.ReplaceAllString(last.Results[i], "")
		if s.only != nil {
			parts := s.only.FindAllString(result, -1)
			slices.Sort(parts)
			result = strings.Join(parts, "\n")
		}
		testkit.Contains(u.t, result, s.want...)
		seen[fmt.Sprintf("result %d, of %s's %s", i+1, s.server, s.tool)] = result
	}
	return seen
}

// sortKeys is needed since Claude Code orders a schema's keys by the version of MCP that it speaks.
func sortKeys(u *user, definition string) string { return encode(testkit.Decode[any](u.t, definition)) }

// converse has the model take the steps, and returns the client's first and last requests.
func (c client) converse(u *user, project string, steps []step) (first, last agentkit.Request) {
	u.t.Helper()
	var mu sync.Mutex
	model := agentkit.StartModel(func(request agentkit.Request) *agentkit.Call {
		mu.Lock()
		defer mu.Unlock()
		if first.Tools == nil {
			first = request
		}
		last = request
		if done := len(request.Results); done < len(steps) {
			return c.call(steps[done], request.Tools)
		}
		return nil
	})
	defer model.Close()
	words, env := c.Command(model.URL)
	output := u.run(project, append(env, c.env...), words...)
	mu.Lock()
	defer mu.Unlock()
	if len(last.Results) != len(steps) {
		u.t.Fatalf("the model got %d results, want %d. %s printed:\n%s", len(last.Results), len(steps), c.Name, output)
	}
	return first, last
}
