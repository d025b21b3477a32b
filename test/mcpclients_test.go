package test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// This file runs the clients that servers/README.md describes.

var buildGoClient = sync.OnceValues(func() (string, error) {
	return tool(filepath.Join(serversDir, "go"), "go", "build", "-o", filepath.Join(binDir, "go-client"), "./client")
})

func goClient(t *testing.T) []string {
	testkit.Slow(t)
	if out, err := buildGoClient(); err != nil {
		t.Fatal(out)
	}
	return []string{filepath.Join(binDir, "go-client")}
}

func typescriptClient(file string, env ...string) func(*testing.T) []string {
	return func(t *testing.T) []string {
		npm(t, "tsc")
		return append(append([]string{"env"}, env...), "node", filepath.Join(npmDir, file))
	}
}

var officialClients = []struct {
	name, version string
	command       func(*testing.T) []string
}{
	{"go", modernVersion, goClient},
	{"ts1", handshakeVersion, typescriptClient("client-v1.ts")},
	{"ts2", handshakeVersion, typescriptClient("client-v2.ts")},
	{"ts2-auto", modernVersion, typescriptClient("client-v2.ts", "NEGOTIATE=1")},
}

// onBothTransports runs a test for each way in. open returns what a client connects to.
func onBothTransports(t *testing.T, test func(t *testing.T, open func(*user) []string)) {
	t.Run("http", func(t *testing.T) {
		test(t, func(u *user) []string {
			_, url := u.serve()
			return []string{url + "/mcp"}
		})
	})
	t.Run("stdio", func(t *testing.T) {
		test(t, func(*user) []string { return []string{filepath.Join(binDir, "mcpbridge"), "mcp"} })
	})
}

// An sdkClient is a running client program.
type sdkClient struct {
	*process
	steps io.WriteCloser
	taken int
}

func (u *user) startClient(command, target []string) *sdkClient {
	p := u.prepare(command[0], slices.Concat(command[1:], target)...)
	p.Stdin = nil
	c := &sdkClient{process: p, steps: testkit.Must(p.StdinPipe())}
	testkit.Equal(u.t, p.Start(), nil)
	u.t.Cleanup(func() {
		_ = c.steps.Close()
		_ = p.Wait()
		if u.t.Failed() {
			u.t.Logf("the client ended with:\n%s\n%s", c.lastLines(), p.stderr.String())
		}
	})
	return c
}

func (c *sdkClient) lastLines() string {
	said := c.stdout.String()
	return said[max(0, len(said)-1500):]
}

// said returns the values of one kind that the client has printed.
func (c *sdkClient) said(kind string) (values []string) {
	for line := range strings.Lines(c.stdout.String()) {
		if value, ok := strings.CutPrefix(line, kind+" "); ok && strings.HasSuffix(line, "\n") {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}

// await returns the client's nth value of a kind, counting from 1.
func (c *sdkClient) await(kind string, nth int) string {
	c.t.Helper()
	testkit.Eventually(c.t, fmt.Sprint(kind, " ", nth), func() bool {
		return len(c.said(kind)) >= nth || !alive(c.Process.Pid)
	})
	if len(c.said(kind)) < nth {
		c.t.Fatalf("the client ended before its %s", kind)
	}
	return c.said(kind)[nth-1]
}

func (c *sdkClient) begin(step, params string) {
	c.taken++
	_, _ = fmt.Fprintln(c.steps, step, params)
}

func (c *sdkClient) do(step, params string) string {
	c.t.Helper()
	c.begin(step, params)
	return c.await("answer", c.taken)
}

func (c *sdkClient) call(tool string, arguments object) string {
	c.t.Helper()
	return c.do("call", callParams(tool, arguments))
}

func (u *user) memoryServer() object {
	return object{"command": npm(u.t, "mcp-server-memory"), "env": object{"MEMORY_FILE_PATH": u.home + "/memory.jsonl"}}
}

func allowing(rules ...string) object { return object{"permissions": object{"allow": rules}} }

func TestOfficialClients(t *testing.T) {
	t.Parallel()
	modern := goServer(t)[0]
	for _, client := range officialClients {
		t.Run(client.name, func(t *testing.T) {
			t.Parallel()
			onBothTransports(t, func(t *testing.T, open func(*user) []string) {
				u := newUser(t)
				servers := object{
					"files":      object{"command": npm(t, "mcp-server-filesystem"), "args": []string{u.dir}},
					"memory":     u.memoryServer(),
					"everything": object{"command": npm(t, "mcp-server-everything")},
					"modern":     object{"command": modern, "args": []string{"stdio"}, "env": object{"JOURNAL": u.journal}},
					"old":        u.fake(),
				}
				u.configure(servers, allowing("*"))
				target := open(u)
				u.ok("tools") // so that no server is left out as slow
				c := u.with(`ANSWER={"size":7}`).startClient(client.command(t), target)
				testkit.Equal(t, c.await("connected", 1), encode(client.version))
				c.usesTools(u)
				c.cancels(u)
				c.usesPromptsAndResources()

				before := len(c.said("changed"))
				u.configure(set(servers, "added", u.fake("-page", "5")), allowing("*"))
				c.await("changed", before+1)
				testkit.Contains(t, c.do("tools", "{}"), "added__echo")
				if strings.HasPrefix(target[0], "http://") {
					testkit.Equal(t, strings.Join(c.said("complaint"), "\n"), "")
				}
			})
		})
	}
}

func (c *sdkClient) usesTools(u *user) {
	t := c.t
	testkit.Contains(t, c.do("tools", "{}"), "files__write_file", "memory__read_graph", "modern__repeat", "outputSchema")
	c.call("files__write_file", object{"path": u.dir + "/note.txt", "content": "milk"})
	testkit.Contains(t, c.call("files__read_text_file", object{"path": u.dir + "/note.txt"}), `"content":"milk"`)
	testkit.Contains(t, c.call("memory__read_graph", object{}), `"entities":[]`)
	testkit.Contains(t, c.call("modern__repeat", object{"text": "ab", "times": 2}), "abab")
	testkit.Contains(t, c.call("modern__refuse", object{"text": "tea"}), "no stock of tea", `"isError":true`)
	testkit.Contains(t, c.call("old__elicit", object{}), `\"size\":7`)
	testkit.Equal(t, c.await("question", 1), `"The server \"old\" asks: Which size?"`)
}

func (c *sdkClient) cancels(u *user) {
	testkit.Contains(c.t, c.do("cancel", callParams("modern__wait", object{"text": "on"})), "failure")
	testkit.Equal(c.t, c.await("progress", 1), "1")
	testkit.Await(c.t, u.journal, "cancelled on")
}

func (c *sdkClient) usesPromptsAndResources() {
	t := c.t
	testkit.Contains(t, c.do("prompts", "{}"), "everything__args-prompt")
	testkit.Contains(t, c.do("prompt", callParams("everything__args-prompt", object{"city": "Oslo"})), "Oslo", "!failure")
	listed := testkit.Decode[struct{ Resources []struct{ URI, Name string } }](t, c.do("resources", "{}"))
	var uri string
	for _, resource := range listed.Resources {
		if resource.Name == "architecture.md" {
			uri = resource.URI
		}
	}
	testkit.Contains(t, c.do("read", encode(object{"uri": uri})), "Architecture", uri)
	testkit.Equal(t, c.do("subscribe", encode(object{"uri": uri})), "{}")
	c.call("everything__toggle-subscriber-updates", object{})
	testkit.Equal(t, c.await("updated", 1), encode(uri))
}

func TestOfficialClientsApproveAndGetTheirOwnCopy(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"own": set(u.fake(), "perClient", true)}, nil)
	_, url := u.serve()
	testkit.Eventually(t, "the copy that serve starts", func() bool { return len(u.pids()) == 1 })
	for _, client := range officialClients {
		for query, version := range map[string]string{"": handshakeVersion, "?client=" + client.name: client.version} {
			t.Run(client.name+query, func(t *testing.T) {
				c := u.on(t).with(`ANSWER={}`).startClient(client.command(t), []string{url + "/mcp/own" + query})
				testkit.Equal(t, c.await("connected", 1), encode(version))
				pid := pidIn(t, c.call("env", object{}))
				testkit.Contains(t, c.call("write", object{"tag": t.Name()}), "did "+t.Name())
				testkit.Contains(t, c.await("question", 1), "Allow own__write")
				same(t, "the client's copy", pidIn(t, c.call("env", object{})), pid)
				testkit.Equal(t, pid, u.pids()[len(u.pids())-1])
			})
		}
	}
}

func TestTenClientsShareOneMemory(t *testing.T) {
	t.Parallel()
	onBothTransports(t, func(t *testing.T, open func(*user) []string) {
		u := newUser(t)
		u.configure(object{"memory": u.memoryServer()}, allowing("*"))
		target := open(u)
		var clients []*sdkClient
		for i := range 10 {
			clients = append(clients, u.startClient(officialClients[i%len(officialClients)].command(t), target))
		}
		for _, c := range clients {
			c.await("connected", 1)
		}
		const writes = 5
		for i := range writes * len(clients) {
			entity := object{"name": fmt.Sprint("e", i), "entityType": "t", "observations": []string{}}
			clients[i%len(clients)].begin("call", callParams("memory__create_entities", object{"entities": []object{entity}}))
		}
		for _, c := range clients {
			c.await("answer", writes)
		}
		testkit.Equal(t, strings.Count(testkit.Read(u.home+"/memory.jsonl"), `"entityType"`), writes*len(clients))
		testkit.Equal(t, len(u.statusOfAll().Processes), 1)
	})
}

func TestTwoClientsGetABrowserEach(t *testing.T) {
	testkit.Exhaustive(t)
	t.Parallel()
	need(t, "chromium")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "<!doctype html><h1>Page of %s</h1>", filepath.Base(r.URL.Path))
	}))
	t.Cleanup(site.Close)
	onBothTransports(t, func(t *testing.T, open func(*user) []string) {
		u := newUser(t)
		settings := encode(object{"browser": object{"launchOptions": object{"args": quietChromium}}})
		args := []string{
			"--headless", "--isolated",
			"--executable-path", testkit.Must(exec.LookPath("chromium")),
			"--config", testkit.Write(t, u.home+"/playwright.json", settings),
		}
		if os.Geteuid() == 0 { // Chromium's sandbox does not start as root
			args = append(args, "--no-sandbox")
		}
		u.configure(object{"browser": object{"command": npm(t, "playwright-mcp"), "args": args}}, allowing("*"))
		target := open(u)
		ann := u.startClient(goClient(t), target)
		bob := u.startClient(typescriptClient("client-v1.ts")(t), target)
		ann.call("browser__browser_navigate", object{"url": site.URL + "/Ann"})
		bob.call("browser__browser_navigate", object{"url": site.URL + "/Bob"})
		testkit.Contains(t, ann.call("browser__browser_snapshot", object{}), "Page of Ann", "!Bob")
		testkit.Contains(t, bob.call("browser__browser_snapshot", object{}), "Page of Bob", "!Ann")
	})
}
