package test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// realUser has the three reference servers from npm.
func realUser(t *testing.T) *user {
	files := npm(t, "mcp-server-filesystem")
	u := newUser(t)
	u.configure(object{
		"files":      object{"command": files, "args": []string{"."}},
		"memory":     object{"command": npm(t, "mcp-server-memory"), "env": object{"MEMORY_FILE_PATH": u.home + "/memory.jsonl"}},
		"everything": object{"command": npm(t, "mcp-server-everything")},
	}, nil)
	return u
}

func TestRealServers(t *testing.T) {
	t.Parallel()
	u := realUser(t)
	cold := u.ok("tools", "--json")
	testkit.Equal(t, standin.Accepts(cold, `[{"role":"user","content":"hi"}]`), "")
	testkit.Equal(t, u.ok("tools", "--json"), cold)

	testkit.Write(t, u.dir+"/notes.txt", "milk, eggs")
	u.play(standin.Use("bridge__search_tools", `{"query":"read a text file"}`), standin.Use("files__read_text_file", `{"path":"notes.txt"}`),
		standin.Use("files__write_file", `{"path":"tidy.txt","content":"eggs\nmilk"}`, "everything__get-tiny-image", "{}"), done)
	u.ok("ask", "tidy my notes", "--yes")
	testkit.Equal(t, u.lastRequest().Messages[4].Content.String(), "milk, eggs") // once, though it is also structured
	testkit.Contains(t, u.lastRequest().Body, `"tool_name":"files__read_text_file"`, `"media_type":"image/png"`)
	testkit.Equal(t, testkit.Read(u.dir+"/tidy.txt"), "eggs\nmilk")

	euros := testkit.Write(t, u.dir+"/euros.txt", strings.Repeat("€", 500_000))
	u.ok("call", "files__write_file", "path=copy.txt", "content=@"+euros)
	testkit.Equal(t, u.ok("call", "files__read_text_file", "path=copy.txt"), testkit.Read(euros))
	u.ok("call", "everything__get-tiny-image", "--save", "shots")
	testkit.Contains(t, testkit.Read(u.dir+"/shots/everything__get-tiny-image-1.png"), "PNG")
	testkit.Contains(t, u.ok("call", "everything__simulate-research-query", "topic=tides"), "Research Report: tides")
	testkit.Contains(t, u.ok("call", "bridge__read_resource", "uri=demo://resource/static/document/architecture.md"), "Architecture")
}

func TestFaultTwentyWriters(t *testing.T) {
	t.Parallel()
	u := realUser(t)
	var writers []*process
	for i := range 20 {
		writers = append(writers, u.start("call", "memory__create_entities", fmt.Sprintf(`entities=[{"name":"e%d","entityType":"t","observations":[]}]`, i)))
	}
	for _, p := range writers {
		p.exits(0)
	}
	testkit.Equal(t, strings.Count(testkit.Read(u.home+"/memory.jsonl"), `"entity"`), 20)
}

func freeAddress() string {
	listener := testkit.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	return listener.Addr().String()
}

// daemonize starts a server that is ended with the test, and waits until it listens.
func (u *user) daemonize(address, program string, args ...string) {
	p := u.spawn(program, args...)
	u.t.Cleanup(func() {
		_ = p.Process.Kill()
		_ = p.Wait()
	})
	testkit.Eventually(u.t, program+" listening", func() bool { return !strings.Contains(post(u.t, "http://"+address+"/nothing", ""), "refused") })
}

func TestRealServerOverHTTP(t *testing.T) {
	t.Parallel()
	everything, u := npm(t, "mcp-server-everything"), newUser(t)
	for mode, path := range map[string]string{"streamableHttp": "/mcp", "sse": "/sse"} {
		address := freeAddress()
		u.with("PORT="+strings.Split(address, ":")[1]).daemonize(address, everything, mode)
		u.configure(object{"e": object{"url": "http://" + address + path}}, nil)
		testkit.Contains(t, u.ok("call", "e__get-sum", "a=2", "b=3"), "is 5")
		p := u.terminal("call", "e__trigger-elicitation-request")
		p.answer("Server e asks", "n\n")
		p.expect("declined", "")
		p.exits(0)
	}
}

func TestAllListedToolsInOneRequest(t *testing.T) {
	t.Parallel()
	listings, u, servers := testkit.Shared(t, "listings"), newUser(t), object{}
	for _, entry := range testkit.Must(os.ReadDir(listings)) {
		servers[strings.TrimSuffix(entry.Name(), ".json")] = u.fake("-listing", filepath.Join(listings, entry.Name()))
	}
	u.configure(servers, nil)
	u.ok("ask", "hello", "--no-defer")
	testkit.Equal(t, len(u.lastRequest().Tools), 437+2)
	testkit.Contains(t, u.ok("doctor"), "schema repaired", "over 1,500 tokens", "no tool has a read-only hint")
}
