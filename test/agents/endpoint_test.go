//go:build agents

package agents

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const appToken = "the-token-of-the-profile-named-app"

// inVenv is a program of one of the Python environments beside this file.
func inVenv(folder, program string) string {
	return testkit.Root() + "/test/agents/" + folder + "/.venv/bin/" + program
}

// withNotes gives the user the real filesystem server, and returns the API's stand-in.
func (u *user) withNotes() *standin.Server {
	files := object{"command": testkit.Root() + "/test/npm/node_modules/.bin/mcp-server-filesystem", "args": []string{u.path("shop")}}
	u.write(".config/mcpbridge/config.json", encode(object{
		"mcpServers": object{"files": files},
		"profiles":   object{"app": object{"token": appToken}},
	}))
	api := standin.Start(standin.Script())
	u.t.Cleanup(func() {
		api.Close()
		testkit.Equal(u.t, strings.Join(api.Refusals(), "\n"), "")
	})
	return api
}

// serve runs a program until the test ends, and returns its URL once health answers. PORT in its words is a free port.
func (u *user) serve(env []string, health string, words ...string) string {
	free := testkit.Must(new(net.ListenConfig).Listen(u.t.Context(), "tcp", "127.0.0.1:0"))
	_, port, _ := net.SplitHostPort(free.Addr().String())
	testkit.Equal(u.t, free.Close(), nil)
	for i, word := range words {
		words[i] = strings.Replace(word, "PORT", port, 1)
	}
	log := testkit.Must(os.Create(u.path("run/" + port)))
	defer log.Close()
	cmd := exec.CommandContext(u.t.Context(), words[0], words[1:]...)
	cmd.Dir, cmd.Env = u.path("shop"), slices.Concat(u.env, env)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() { _ = cmd.Wait() })

	url := "http://127.0.0.1:" + port
	request := testkit.Must(http.NewRequestWithContext(u.t.Context(), http.MethodGet, url+health, nil))
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = response.Body.Close()
			return url
		}
	}
	u.t.Fatalf("%q does not answer:\n%s", words, testkit.Read(log.Name()))
	return ""
}

func (u *user) readNote() standin.Block {
	return standin.Block{Name: "files__read_text_file", Input: fmt.Sprintf(`{"path":%q,"n":9007199254740993}`, u.path("shop/note.txt"))}
}

func TestPythonFrameworksOnTheEndpoint(t *testing.T) {
	u := newUser(t)
	api := u.withNotes()
	upstream := []string{"ANTHROPIC_API_KEY=" + standin.Key, "ANTHROPIC_BASE_URL=" + api.URL}
	url := u.serve(upstream, "/healthz", binary, "serve", "--listen", "127.0.0.1:PORT")
	read, clock := u.readNote(), standin.Block{Name: "clock", Input: `{"zone":"UTC"}`}
	oneAnswer := []standin.Turn{
		{Thinking: "I should read it.", Blocks: []standin.Block{{Text: "Let me <look>. "}, read}},
		{Blocks: []standin.Block{read, clock, {Text: "Once more. "}, read}},
		{Thinking: "Now I know.", Blocks: []standin.Block{{Text: "Done."}}},
	}
	for _, framework := range []string{"runner", "toolset", "langchain", "pydantic"} {
		for _, delivery := range []string{"whole", "streamed"} {
			t.Run(framework+" "+delivery, func(t *testing.T) {
				u := *u
				u.t = t
				earlier := len(api.Requests())
				api.Play(standin.Script(slices.Repeat(oneAnswer, 3)...))
				printed := u.run("", nil, inVenv("python", "python"), "-B", testkit.Root()+"/test/agents/python/frameworks.py",
					url, appToken, framework, delivery)
				testkit.Equal(t, printed, strings.Repeat("Let me <look>. Once more. Done.\n", 3))
				requests := api.Requests()[earlier:]
				testkit.Equal(t, len(requests), 9)
				last := requests[len(requests)-1]
				testkit.Equal(t, last.Last().String(), "A note in shop\nA note in shop\nnoon")
				testkit.Equal(t, strings.Count(string(last.Body), "9007199254740993"), 9)
				testkit.AtLeast(t, strings.Count(string(last.Body), `"signature"`), 5)
			})
		}
	}
}

func TestLiteLLMAsAGateway(t *testing.T) {
	u := newUser(t)
	api := u.withNotes()
	u.write("litellm.yaml", encode(object{
		"model_list": []object{{"model_name": "claude-sonnet-5-6", "litellm_params": object{
			"model": "anthropic/claude-sonnet-5-6", "api_base": api.URL, "api_key": standin.Key,
		}}},
		"general_settings": object{"master_key": "sk-of-the-gateway"},
	}))
	gateway := u.serve([]string{"LITELLM_LOCAL_MODEL_COST_MAP=True"}, "/health/liveliness",
		inVenv("litellm", "litellm"), "--config", u.path("litellm.yaml"), "--host", "127.0.0.1", "--port", "PORT")
	api.Play(standin.Script(
		standin.Turn{Thinking: "I should read it.", Blocks: []standin.Block{{Text: "Let me look."}, u.readNote()}},
		standin.Say("It is a note."),
		standin.Say("Still a note."),
	))
	env := []string{"ANTHROPIC_BASE_URL=" + gateway, "ANTHROPIC_AUTH_TOKEN=sk-of-the-gateway"}
	testkit.Contains(t, u.run("shop", env, binary, "ask", "What is in my note?"), "It is a note.")
	testkit.Contains(t, u.run("shop", env, binary, "ask", "--continue", "And now?"), "Still a note.")
	requests := api.Requests()
	testkit.Equal(t, len(requests), 3)
	testkit.Equal(t, requests[1].Last().String(), "A note in shop")
	testkit.Contains(t, requests[2].Body, "9007199254740993", `"signature"`)
}
