package bridge_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func TestMain(m *testing.M) {
	fakemcp.Main()
	testkit.Seed()
	testkit.OverlapWaits()
	goleak.VerifyTestMain(m)
}

// A rig is a Router with fake servers that share a journal, and a stand-in API.
type rig struct {
	*bridge.Router
	t       testing.TB
	cfg     bridge.Config
	api     *standin.Server
	journal string
}

// newRig starts a server for each spec: a name, then flags.
func newRig(t testing.TB, cfg bridge.Config, specs ...string) *rig {
	r := &rig{t: t, journal: filepath.Join(t.TempDir(), "journal"), api: standin.Start(nil)}
	for _, spec := range specs {
		words := strings.Fields(spec)
		server := bridge.Server{Config: mcpclient.Config{Name: words[0], Parallel: words[0] == "parallel"}}
		server.Command, server.Args = fakemcp.Command(append(words[1:], "-journal", r.journal)...)
		cfg.Servers = append(cfg.Servers, server)
	}
	r.cfg, r.Router = cfg, testkit.Must(bridge.Open(cfg, bridge.Options{}))
	t.Cleanup(func() {
		r.Close()
		r.api.Close()
		testkit.Equal(t, strings.Join(r.api.Refusals(), "\n"), "")
	})
	return r
}

// execute answers calls, given as pairs of name and input.
func (r *rig) execute(pairs ...string) standin.Content {
	var blocks []string
	for pair := range slices.Chunk(pairs, 2) {
		blocks = append(blocks, fmt.Sprintf(`{"type":"tool_use","id":"t%d","name":%q,"input":%s}`, len(blocks), pair[0], pair[1]))
	}
	answer := testkit.Must(r.Execute(r.t.Context(), new(bridge.Caller), []byte("["+strings.Join(blocks, ",")+"]")))
	return testkit.Decode[standin.Message](r.t, answer).Content
}

// request returns one that reaches the stand-in.
func (r *rig) request() bridge.Request {
	return bridge.Request{Credentials: claude.Credentials{Key: standin.Key, BaseURL: r.api.URL}, Prompt: "go"}
}

func (r *rig) try(c *bridge.Caller, request bridge.Request, turns ...standin.Turn) (*bridge.Result, error) {
	if turns != nil {
		r.api.Play(standin.Script(turns...))
	}
	request.Credentials = r.request().Credentials
	request.Prompt = cmp.Or(request.Prompt, "go")
	return r.Run(r.t.Context(), c, request)
}

func (r *rig) run(request bridge.Request, turns ...standin.Turn) *bridge.Result {
	r.t.Helper()
	result, err := r.try(&bridge.Caller{Yes: true}, request, turns...)
	if err != nil {
		r.t.Fatal(err)
	}
	return result
}

func (r *rig) lastRequest() *standin.Request {
	requests := r.api.Requests()
	return requests[len(requests)-1]
}

// events returns what the servers have done, in order.
func (r *rig) events() string {
	return strings.Join(slices.DeleteFunc(strings.Split(testkit.Read(r.journal), "\n"), func(line string) bool {
		return line == "" || strings.HasPrefix(line, "pid")
	}), ", ")
}
