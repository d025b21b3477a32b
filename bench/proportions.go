package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// proportions measures what has no peer, or must only stay in proportion.
func (l *lab) proportions() {
	fmt.Println("\n| Measure | Result |\n| --- | --- |")
	for _, part := range []struct {
		name string
		run  func()
	}{
		{"memory", l.memory}, {"endpoint", l.endpoint}, {"starts", l.starts}, {"scaling", l.scaling},
		{"library", l.library}, {"commands", l.commands}, {"scripts", l.scripts},
		{"ways", l.ways}, {"client starts", l.clientStarts}, {"neighbours", l.neighbours}, {"scopes", l.scopes},
		{"sandbox", l.sandbox}, {"rules", l.rules}, {"usage", l.usage},
	} {
		if wanted(part.name) {
			l.scope(part.run)
		}
	}
}

func report(measure, format string, args ...any) {
	fmt.Printf("| %s | %s |\n", measure, fmt.Sprintf(format, args...))
}

// megabytes reads a line of a process's status, such as VmRSS. It needs Linux.
func megabytes(pid, key string) float64 {
	match := regexp.MustCompile(key + `:\s*(\d+)`).FindSubmatch(readFile("/proc/" + pid + "/status"))
	if match == nil {
		return 0
	}
	return must(strconv.ParseFloat(string(match[1]), 64)) * 1024 / 1e6
}

func (l *lab) memory() {
	atRest := func(pid string) float64 {
		time.Sleep(3 * time.Second)
		return megabytes(pid, "VmRSS")
	}
	s := l.trivial(1)
	s.ours("call", "s__echo")
	pid, socket := s.status("pid"), s.status("socket")
	idle := atRest(pid)
	report("Memory, idle", "%.0f MB", idle)
	many := load{100_000, 32, 0}.connected(l, oursLine, socket)
	many()
	first := atRest(pid)
	many()
	report("Memory after 100,000 calls, and 100,000 more", "%.0f MB, %.0f MB", first, atRest(pid))
	load{5, 1, 50_000_000}.connected(l, oursLine, socket)()
	report("Peak memory above idle, five 50 MB results", "%.1f times a result", (megabytes(pid, "VmHWM")-idle)/50)
	large := l.trivial(10_000)
	large.ours("tools", "--json")
	large.ours("search", "create invoice")
	report("Memory with 10,000 tools, listed and searched", "%.0f MB", atRest(large.status("pid")))
}

func (l *lab) endpoint() {
	web := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}
	// post returns the time to the first byte of the stream, and to its end.
	post := func(url string) (first, whole time.Duration) {
		request := must(http.NewRequestWithContext(context.Background(), http.MethodPost, url+"/v1/messages", strings.NewReader(
			`{"model":"claude-sonnet-5-6","max_tokens":32000,"stream":true,"tools":[{"type":"mcp_toolset","mcp_server_name":"s"}],"messages":[{"role":"user","content":"go"}]}`)))
		request.Header.Set("X-Api-Key", "token")
		began := time.Now()
		response, err := web.Do(request)
		check(err)
		defer response.Body.Close()
		body := bufio.NewReader(response.Body)
		must(body.Peek(1))
		first = time.Since(began)
		expect(string(must(io.ReadAll(body))), "finished")
		return first, time.Since(began)
	}
	mean := func(url string, p *play, toFirst bool) timing {
		return func() (sum time.Duration) {
			l.model.play.Store(p)
			for range 20 {
				first, whole := post(url)
				sum += map[bool]time.Duration{true: first, false: whole}[toFirst]
			}
			return sum / 20
		}
	}
	var url string
	for _, tools := range []int{500, 15} {
		url = l.trivial(tools).serve()
		one := &play{turns: 1}
		t := medians(mean(l.model.URL, one, true), mean(url, one, true), mean(url, one, false), mean(url, &play{11, "echo", []string{`{"bytes":0}`}, 0}, false))
		report(fmt.Sprintf("Endpoint, %d tools: added before the first byte; a further turn with its call", tools), "%s; %s", short(t[1]-t[0]), short((t[3]-t[2])/10))
	}
	l.model.play.Store(&play{2, "echo", []string{`{"ms":1000}`}, 0})
	report("Endpoint, 500 streams at once, each with a 1 s call", "%s", short(500*load{500, 500, 0}.together(func(int, int) { post(url) })()))
}

func (l *lab) starts() {
	servers := object{"s": entry("server")}
	for i := range 19 {
		servers[fmt.Sprint("slow", i)] = entry("server", "-tools", "25", "-delay", fmt.Sprint(25*(i+2), "ms"))
	}
	s := l.setup(servers)
	cold := func(want string, args ...string) timing {
		return func() time.Duration {
			defer s.reset()
			return timed(func() { expect(s.ours(args...), want) })()
		}
	}
	t := medians(cold("slow18__echo", "tools", "--json"), cold("pong", "call", "s__echo"))
	report("Cold start, 20 servers of which the slowest takes 500 ms: listing; a call to a quick one", "%s; %s", short(t[0]), short(t[1]))
	h := l.ask(&play{2, "echo", []string{`{"ms":1000}`, `{"ms":100}`, `{"ms":100}`}, 500 * time.Millisecond}, "server")
	t = medians(h.ours, h.peers[0].run)
	report("Three reads streamed over 1.5 s, taking 1, 0.1 and 0.1 s", "%s; the runner %s", short(t[0]), short(t[1]))
}

func (l *lab) scaling() {
	tenfold := func(what string, size int, prepare func(size int) timing) {
		t := medians(prepare(size), prepare(10*size))
		report(fmt.Sprintf("Ten times the %s, from %d", what, size), "%s to %s, %.1f times", short(t[0]), short(t[1]), float64(t[1])/float64(t[0]))
	}
	s := l.trivial(1)
	socket := s.status("socket")
	tenfold("tools in a listing", 1000, func(n int) timing {
		s := l.trivial(n)
		return timed(func() { s.ours("tools", "--json") })
	})
	tenfold("turns", 20, func(n int) timing {
		return timed(func() {
			l.model.play.Store(&play{n, "echo", []string{`{"bytes":0}`}, 0})
			s.ours("ask", "go", "--max-turns", "999")
		})
	})
	tenfold("bytes in a result", 1_000_000, func(n int) timing { return load{5, 1, n}.connected(l, oursLine, socket) })
	tenfold("callers, 20 calls each", 50, func(n int) timing {
		each := load{20 * n, n, 0}.connected(l, oursLine, socket)
		return timed(func() { each() })
	})
}

func (l *lab) library() {
	router := must(bridge.Open(bridge.Config{Servers: []bridge.Server{{Config: mcpclient.Config{Name: "s", Command: "server"}}}}, bridge.Options{}))
	defer router.Close()
	call := func(work load) timing {
		return work.together(func(_, calls int) {
			for range calls {
				work.verify(must(router.Call(context.Background(), new(bridge.Caller), "s__echo", fmt.Appendf(nil, `{"bytes":%d}`, work.bytes))))
			}
		})
	}
	t := medians(call(load{2000, 1, 0}), call(load{30, 1, 1_000_000}))
	report("Go API call: small; 1 MB", "%s; %s", short(t[0]), short(t[1]))
}

// commands times each other command on small state, and then on large.
func (l *lab) commands() {
	results := make(map[string][]string)
	commands := []string{"status", "search create invoice", "history", "calls", "calls --stats", "doctor", "import --dry-run other.json"}
	for _, size := range []int{10, 10_000} {
		s := l.trivial(size)
		state := store.Dir(s.state + "/mcpbridge")
		log, others := state.OpenCallLog(), object{}
		for i := range size {
			journal := state.NewConversation(l.dir, "a prompt")
			check(journal.Save(agent.Entry{Kind: agent.EntryTokens, Value: []byte("1")}))
			journal.Close()
			for j := range 20 {
				log.Add(tool.Record{Invocation: tool.Invocation{Tool: fmt.Sprint("s__t", j)}, Began: time.Now(), Outcome: "ok"}, false)
			}
			others[fmt.Sprint("other", i/10)] = entry("server")
		}
		log.Close()
		l.write("other.json", object{"mcpServers": others})
		for _, command := range commands {
			results[command] = append(results[command], short(medians(timed(func() { s.ours(strings.Fields(command)...) }))[0]))
		}
	}
	for _, command := range commands {
		report("`"+command+"`: small; large state", "%s", strings.Join(results[command], "; "))
	}
}
