//go:build local

package local

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// The tests have a network of their own, so these ports are free.
const (
	ollamaURL   = "http://127.0.0.1:11434"
	llamaURL    = "http://127.0.0.1:8080"
	endpointURL = "http://127.0.0.1:7878"
)

// A tool_choice does not get a call from so small a model. The templates in examples/local show the model how to
// copy a call from its prompt and a result into its answer, which it does at temperature 0.
const (
	callPrompt = `Call files__read_text_file with {"path": "notes.txt"}`
	note       = "plum and 4711 pears"
)

var weightsLine = regexp.MustCompile(`(?m)^FROM (.+)$`)

func TestARealModel(t *testing.T) {
	startModels(t)
	for server, url := range map[string]string{"Ollama": ollamaURL, "llama.cpp": llamaURL} {
		for name, check := range map[string]func(*testing.T, *user){
			"a call":           checkCall,
			"an attached file": checkAttachment,
			"the endpoint":     checkEndpoint,
		} {
			t.Run(server+"/"+name, func(t *testing.T) {
				check(t, userOf(t, url))
			})
		}
	}
	t.Run("Ollama/a forced choice", func(t *testing.T) {
		got := userOf(t, ollamaURL).ok(ask("--tool-choice", "any", "Result: "+note)...)
		testkit.Contains(t, got.stderr, "ignored the forced tool choice")
	})
}

// userOf returns a user of the model at url, who has a note and the official filesystem server.
func userOf(t *testing.T, url string) *user {
	u := newUser(t, "ANTHROPIC_BASE_URL="+url)
	u.write("notes.txt", note)
	u.ok(binary, "add", "files", "--", filepath.Join(testkit.Root(), "test/npm/node_modules/.bin/mcp-server-filesystem"), ".")
	return u
}

// startModels has Ollama convert the model, and serves the result from both.
func startModels(t *testing.T) {
	examples := filepath.Join(testkit.Root(), "examples", "local")
	host := newUser(t, "OLLAMA_HOST="+ollamaURL, "OLLAMA_NO_CLOUD=1", "OMP_NUM_THREADS=1")
	host.serve(ollamaURL, "ollama", "serve")
	host.write("Modelfile", "FROM "+weights)
	host.ok("ollama", "create", "smol-base")
	host.ok("ollama", "create", "smol", "-f", filepath.Join(examples, "Modelfile"))
	gguf := weightsLine.FindStringSubmatch(host.ok("ollama", "show", "--modelfile", "smol").stdout)[1]
	host.serve(llamaURL+"/health", "llama-server", "--model", gguf, "--chat-template-file", filepath.Join(examples, "tools.jinja"),
		"--temp", "0", "--threads", "1", "--parallel", "1", "--host", "127.0.0.1", "--port", "8080")
}

type result struct {
	Text       string
	StopReason string `json:"stop_reason"`
	Turns      int
	Usage      struct {
		Input  int `json:"input_tokens"`
		Cached int `json:"cache_read_input_tokens"`
	}
}

// ask is the start of a command line. Its limit keeps a model that rambles from holding up the tests.
func ask(words ...string) []string {
	return append([]string{binary, "ask", "--json", "--model", "smol", "--max-tokens", "60"}, words...)
}

// Only the server can read the note, so an answer that has it went the whole way round.
func checkCall(t *testing.T, u *user) {
	got := testkit.Decode[result](t, u.ok(ask(callPrompt)...).stdout)
	testkit.Contains(t, got.Text, note)
	testkit.Equal(t, got.StopReason, "end_turn")
	testkit.Equal(t, got.Turns, 2)
	testkit.Contains(t, u.ok(binary, "calls").stdout, "read_text_file")
}

// The server's count of tokens shows what the model was given, whatever it makes of that.
func checkAttachment(t *testing.T, u *user) {
	promptTokens := func(content string) int {
		u.write("list.txt", content)
		got := testkit.Decode[result](t, u.try(ask("--max-tokens", "1", "--attach", "list.txt", "What is this?")...).stdout)
		return got.Usage.Input + got.Usage.Cached
	}
	const added = 20 // each " and" is one token
	testkit.Equal(t, promptTokens("tea"+strings.Repeat(" and", added))-promptTokens("tea"), added)
}

func checkEndpoint(t *testing.T, u *user) {
	u.serve(endpointURL+"/healthz", binary, "serve", "--listen", strings.TrimPrefix(endpointURL, "http://"))
	token := strings.TrimSpace(u.ok(binary, "token").stdout)
	request := fmt.Sprintf(`{"model": "smol", "max_tokens": 60, "messages": [{"role": "user", "content": %q}],
		"tools": [{"type": "mcp_toolset", "mcp_server_name": "files"}]}`, callPrompt)
	status, body := u.send(http.MethodPost, endpointURL+"/v1/messages", token, request)
	if status != http.StatusOK {
		t.Fatalf("the endpoint answered %d: %s", status, body)
	}
	answer := testkit.Decode[struct {
		Content    []struct{ Type, Text string }
		StopReason string `json:"stop_reason"`
	}](t, body)
	testkit.Equal(t, fmt.Sprint(answer.Content), "[{mcp_tool_use } {mcp_tool_result } {text The result is: "+note+"}]")
	testkit.Equal(t, answer.StopReason, "end_turn")
}
