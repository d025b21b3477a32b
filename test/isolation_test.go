package test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// Project B's results are the same alone as beside a random project A.
func TestAProjectGetsTheSameBesideAnyOther(t *testing.T) {
	t.Parallel()
	alone := newNeighbours(t).seriesOfB()
	testkit.Contains(t, strings.Join(alone, "\n"), "GOT=dev", "GOT=stored-token", "umask=0022", "cwd=HOME/b\n", "Done.")
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			n := newNeighbours(t)
			a := &troublemaker{user: n.folder("a"), random: rand.New(rand.NewPCG(20270104, seed))}
			a.rewriteConfig()
			a.act(3) // so A starts the daemon and the servers that both use
			var meanwhile sync.WaitGroup
			meanwhile.Go(func() { a.act(12) })
			beside := n.seriesOfB()
			meanwhile.Wait()
			for i := range alone {
				if beside[i] != alone[i] {
					t.Errorf("after A did %q, B's result %d is\n%.2000s\nand alone it is\n%.2000s", a.did, i, beside[i], alone[i])
				}
			}
		})
	}
}

// neighbours is a user with two projects, who has stored a secret.
type neighbours struct {
	*user
	processes []string // those that have answered B, in the order of their first answers
}

func newNeighbours(t *testing.T) *neighbours {
	u := newUser(t)
	u.configure(object{
		"db":      u.needing("${DB:-dev}"),
		"account": u.needing("${TOKEN}"),
		"shared":  u.fake("-serial"),
		"browser": set(u.fake(), "perClient", true),
		"files":   u.following(),
	}, object{"profiles": object{"ci": object{"servers": []string{"browser", "db"}}}})
	u.storeSecret("TOKEN", "stored-token")
	return &neighbours{user: u}
}

// seriesOfB makes the same calls each time, and returns what came of each.
func (n *neighbours) seriesOfB() (results []string) {
	b := n.project("b", object{"own": n.fake()}, nil)
	command := func(line string) {
		p := b.underUmask("022", strings.Fields(line)...)
		_ = p.Wait()
		results = append(results, n.comparable(fmt.Sprintln(line, p.ProcessState, p.stdout.String())))
	}
	testkit.Write(n.t, b.dir+"/sum.js", `return (await tools.shared__big({tag: "xy", n: 50000})).length`)
	n.play(standin.Use("db__env", "{}"), done)
	for range 2 {
		for _, server := range []string{"db", "account", "shared", "browser", "files", "own"} {
			command("call " + server + "__env")
		}
		command("call browser__grow tag=opened_by_b")
		command("call --profile ci browser__env")
		command("call shared__read tag=slow ms=300")
		command("call shared__write tag=b")
		command("call shared__big tag=x n=300000")
		command("script sum.js")
		command("tools")
		command("ask go --no-defer")
	}
	status := b.underUmask("022", "status", "--json")
	status.exits(0)
	socket := dial(n.t, testkit.Decode[scopeStatus](n.t, status.stdout.String()).Socket)
	answer := socket.call("tools/call", callParams("db__env", object{}))
	return append(results, n.comparable(strings.ReplaceAll(answer, `\n`, "\n")))
}

var differsByRun = regexp.MustCompile(`MCPBRIDGE_OWNER=.*|copies/\w+`)

// comparable gives a process by its order and its umask, so that a restart or another's copy shows.
func (n *neighbours) comparable(result string) string {
	result = pidLine.ReplaceAllStringFunc(result, func(line string) string {
		pid := strings.TrimPrefix(line, "pid=")
		if !slices.Contains(n.processes, pid) {
			n.processes = append(n.processes, pid)
		}
		_, status, _ := strings.Cut(testkit.Read("/proc/"+pid+"/status"), "Umask:\t")
		return fmt.Sprintf("process %d umask=%.4s", slices.Index(n.processes, pid), cmp.Or(status, "0022"))
	})
	return differsByRun.ReplaceAllString(strings.ReplaceAll(result, n.home, "HOME"), "")
}

// A troublemaker is project A. Its own commands may well fail.
type troublemaker struct {
	*user
	random *rand.Rand
	did    []string
}

func (a *troublemaker) oneOf(choices ...string) string { return choices[a.random.IntN(len(choices))] }

func (a *troublemaker) run(line string) {
	shell := a.with(
		a.oneOf("DB=production", "NONE=", "NONE="),
		a.oneOf("TOKEN=token-of-a", "NONE="),
		a.oneOf("DOCKER_HOST=engine-of-a", "ANTHROPIC_API_KEY=revoked", "NONE=", "NONE="),
	)
	_ = shell.underUmask(a.oneOf("000", "077", "022", "022"), strings.Fields(line)...).Wait()
}

func (a *troublemaker) rewriteConfig() {
	limits := a.oneOf(
		`{"messageBytes": 20000, "inlineBytes": 100, "resultsBytes": 1}`,
		`{"tools": 3, "servers": 1, "idle": "50ms"}`,
		`{"timeout": "50ms", "maxTimeout": "100ms", "startTimeout": "1ms", "scriptCalls": 1}`,
		`{}`,
	)
	testkit.Write(a.t, a.dir+"/.mcp.json", fmt.Sprintf(
		`{"mcpServers": %s, "limits": %s, "permissions": {"deny": ["db__env"]}, "profiles": {"ci": {"servers": ["browser"]}}}`,
		encode(object{"own": a.fake(), "piped": set(a.fake(), "envFile", "pipe")}), limits))
	a.run("trust --yes")
}

func (a *troublemaker) act(times int) {
	deeds := []string{
		"call db__write", "call account__env", "call shared__env", "tools", "doctor", "ask go", "stop",
		"call browser__grow tag=opened_by_a", "call --profile ci browser__grow tag=opened_by_ci", "restart browser",
		"call --timeout 20ms shared__read ms=200", "call --timeout 20ms shared__write ms=100 how=late",
		"call shared__big tag=x n=2000000", "call own__misbehave how=flood", "call own__crash",
		"call --timeout 200ms own__deaf", "call piped__echo",
		"new limits", "break the file", "make a pipe", "ask and never read",
	}
	for range times {
		deed := a.oneOf(deeds...)
		a.did = append(a.did, deed)
		switch deed {
		case "new limits":
			a.rewriteConfig()
		case "break the file":
			testkit.Write(a.t, a.dir+"/.mcp.json", a.oneOf("{", "[]", `{"permissions": {"denny": []}}`))
			a.run("call shared__echo")
		case "make a pipe":
			_ = syscall.Mkfifo(a.dir+"/pipe", 0o600) // it may be there already
			a.run("call piped__echo")
		case "ask and never read":
			a.stall()
		default:
			a.run(deed)
		}
	}
}

func (a *troublemaker) stall() {
	status := a.start("status", "--json")
	if status.Wait() != nil { // its file is broken
		return
	}
	conn, err := new(net.Dialer).DialContext(a.t.Context(), "unix", rawjson.Text([]byte(status.stdout.String()), "socket"))
	if err != nil { // its scope was idle
		return
	}
	a.t.Cleanup(func() { _ = conn.Close() })
	for id := range 10 {
		_, _ = fmt.Fprintf(conn, `{"id":%d,"method":"tools/call","params":%s}`+"\n",
			id, callParams("shared__big", object{"tag": "x", "n": 1_000_000}))
	}
}
