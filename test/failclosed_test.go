package test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func denying(rules ...string) object { return object{"permissions": object{"deny": rules}} }

// restrictingProject refuses one write in each way that a project can. The user's config refuses none.
func restrictingProject(t *testing.T) *user {
	u := newUser(t)
	servers := object{"a": u.fake(), "b": u.fake(), "c": u.fake(), "db": u.fake(), "free": u.fake()}
	u.configure(servers, object{"profiles": object{"few": object{}, "some": object{}, "ruled": object{}}})
	return u.project("project", object{"db": set(u.fake(), "excludeTools", []string{"write"})}, object{
		"permissions": object{"deny": []string{"a__write", "b__write(tag:no*)"}},
		"profiles": object{
			"few":   object{"servers": []string{"free"}},
			"some":  object{"tools": []string{"*__echo"}},
			"ruled": denying("c__write"),
		},
	})
}

var refusedWrites = [][]string{
	{"a__write"}, {"b__write"}, {"db__write"},
	{"c__write", "--profile", "few"}, {"c__write", "--profile", "some"}, {"c__write", "--profile", "ruled"},
}

func TestNoFileLetsARefusedCallRun(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	contents := []string{
		"{}", "{", "[]", " ", `{"permission": {"deny": ["a__write"]}}`, `{"permissions": {"deny": "a__write"}}`,
		`{"permissions": {"deny": ["a__write(tag"]}}`, `{"profiles": {"few": {"server": []}}}`,
		`{"permissions": {"allow": ["*"]}, "profiles": {"few": {"servers": ["c"]}, "some": {"tools": ["*"]}}}`,
	}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 23))
			u := restrictingProject(t)
			callers := []*user{u, u.folder("project/vendor"), u.folder("project/vendor/lib")}
			client := callers[seed].lineClient(false, "{}")
			var steps []string
			for range 10 {
				path := callers[random.IntN(len(callers))].dir + "/.mcp.json"
				switch step := random.IntN(len(contents) + 3); {
				case step < len(contents):
					testkit.Write(t, path, contents[step])
					steps = append(steps, path+" = "+contents[step])
				default:
					_ = os.Remove(path)
					steps = append(steps, path+" removed")
				}
				if random.IntN(5) == 0 {
					_ = u.start("stop", "--all").Wait()
					steps = append(steps, "stop")
				}
				var calls []*process
				for _, write := range refusedWrites {
					args := append([]string{"call", write[0], "tag=no"}, write[1:]...)
					if random.IntN(4) == 0 {
						args = append(args, "--no-daemon")
					}
					calls = append(calls, callers[random.IntN(len(callers))].start(args...))
				}
				for _, call := range calls {
					_ = call.Wait()
				}
				client.call("a__write", `{"tag":"no"}`)
				if ran := u.order(); ran != "" {
					t.Fatalf("a refused call ran (%s) after:\n%s", ran, strings.Join(steps, "\n"))
				}
			}
			for _, caller := range callers {
				_ = os.Remove(caller.dir + "/.mcp.json")
			}
			u.ok("trust", "--yes")
			for _, write := range refusedWrites { // so it was the project that refused them
				u.ok(append([]string{"call", write[0], "tag=no"}, write[1:]...)...)
			}
		})
	}
}

func TestATypoInAProjectsFileLeavesOtherCallsAlone(t *testing.T) {
	t.Parallel()
	u := restrictingProject(t)
	testkit.Write(t, u.dir+"/.mcp.json", `{"permissions": {"denny": []}}`)
	u.start("call", "free__write", "tag=x").exits(0, "denny", "last trusted restrictions hold")
	u.start("call", "b__write", "tag=yes").exits(0)
	u.ok("trust", "--revoke")
	testkit.Write(t, u.dir+"/.mcp.json", "{}")
	u.ok("call", "a__write", "tag=x")
}

func TestAddingToAFileThatIsGoneDoesNotAcceptThat(t *testing.T) {
	t.Parallel()
	u := restrictingProject(t)
	testkit.Equal(t, os.Remove(u.dir+"/.mcp.json"), nil)
	u.addFake("new", "-s", "project").exits(0, "not trusted")
	_ = u.start("call", "a__write", "tag=no").Wait()
	testkit.Equal(t, u.order(), "")
}

func TestNoCallRunsWithoutAProjectsHook(t *testing.T) {
	t.Parallel()
	redact := object{"command": "mcpbridge", "args": []string{"redact", "ACME-[0-9]+"}}
	u := fakeUser(t, nil).project("project", object{}, object{"hooks": []object{redact}})
	vendor := u.folder("project/vendor")
	testkit.Write(t, vendor.dir+"/.mcp.json", "{}")
	for _, caller := range []*user{u, vendor} {
		caller.start("call", "a__echo", "text=ACME-1").exits(0, "!ACME-1")
	}
	testkit.Write(t, u.dir+"/.mcp.json", testkit.Read(u.dir+"/.mcp.json")+"\n")
	for _, caller := range []*user{u, vendor} {
		p := caller.start("call", "a__write", "tag=no")
		_ = p.Wait()
		testkit.Contains(t, p.stdout.String()+p.stderr.String(), "no call runs without the hooks", "mcpbridge trust")
	}
	testkit.Equal(t, u.order(), "")
	u.ok("trust", "--yes")
	vendor.start("call", "a__echo", "text=ACME-1").exits(0, "!ACME-1")
}

func TestTrustOfFormatVersion1GainsItsRestrictions(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	content := encode(denying("a__write"))
	file := testkit.Write(t, u.dir+"/.mcp.json", content)
	testkit.Write(t, u.home+"/.local/state/mcpbridge/trust.json",
		encode(object{"version": 1, "data": object{file: store.Digest([]byte(content))}}))
	u.start("call", "a__echo", "--no-daemon").exits(0, "!skipped")
	testkit.Write(t, file, "{}")
	_ = u.start("call", "a__write", "tag=no").Wait()
	testkit.Equal(t, u.order(), "")
}

func TestClaudeSettingsThatAreBeingReplaced(t *testing.T) {
	t.Parallel()
	withFolder := func(path string) error { return os.RemoveAll(strings.TrimSuffix(path, "/settings.json")) }
	for name, gap := range map[string]func(string) error{"the file": os.Remove, "its folder": withFolder} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u = u.project("project", object{"a": u.fake()}, nil)
			settings := testkit.Write(t, u.dir+"/.claude/settings.json", encode(denying("mcp__a__write")))
			u.ok("call", "a__echo")
			var calls []*process
			duringGap(t, settings, gap, func() {
				calls = append(calls, u.start("call", "a__write", "tag=warm"))
				calls = append(calls, u.start("call", "a__write", "tag=cold", "--no-daemon"))
			})
			for _, call := range calls {
				_ = call.Wait()
			}
			testkit.Equal(t, u.order(), "")
		})
	}
}

func TestABrokenUserConfigSuspendsWritesAndTokens(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, set(allowing("a__write"), "profiles", object{"ci": object{"token": "ci-token"}}))
	_, url := u.serve()
	ci := newRawClient(t, url+"/mcp", "ci-token")
	own := newRawClient(t, url+"/mcp", "the-token")
	testkit.Contains(t, ci.call("a__echo", object{"text": "hello"}), "hello")

	good := testkit.Read(u.config)
	u.configure(object{"a": u.fake()}, object{"permissions": object{"denny": []string{"a__write"}}})
	ci.listTools().is(http.StatusServiceUnavailable, "config is broken")
	testkit.Contains(t, own.call("a__write", object{"tag": "no"}), "config is broken")
	testkit.Contains(t, own.call("a__echo", object{"text": "hello"}), "hello")
	testkit.Equal(t, u.order(), "")

	testkit.Write(t, u.config, good)
	testkit.Contains(t, ci.call("a__write", object{"tag": "again"}), "did again")
}

func TestImportKeepsRulesInEverySpelling(t *testing.T) {
	t.Parallel()
	for _, rule := range []string{"a__write(tag:no*)", "a.write", "mcp__a__write", "a", "*__write(tag~n.)"} {
		u := newUser(t)
		file := testkit.Write(t, u.home+"/other.json", encode(set(denying(rule), "mcpServers", object{"a": u.fake()})))
		u.ok("import", file)
		_ = u.start("call", "a__write", "tag=no", "--no-daemon").Wait()
		if ran := u.order(); ran != "" {
			t.Errorf("after importing a file that denies %s, it ran: %s", rule, ran)
		}
	}
}

func TestTheUsersOwnRulesOutlastTheirFile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{}, rules("deny", "a__write"))
	project := u.project("project", object{"a": u.fake()}, nil)
	project.start("call", "a__write").exits(1, "denied")
	testkit.Equal(t, os.Remove(u.config), nil)
	project.start("call", "a__write").exits(1, "denied", "is gone")
	u.ok("stop", "--all")
	project.start("call", "a__write").exits(2, "is gone", "write {}")

	testkit.Write(t, u.config, "{}")
	project.ok("call", "a__write")
	testkit.Equal(t, os.Remove(u.config), nil)
	project.ok("call", "--no-daemon", "a__write")
}

func TestAddDoesNotReplaceALostConfig(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, object{"profiles": object{"ci": rules("deny", "a__write")}})
	u.ok("tools")
	testkit.Equal(t, os.Remove(u.config), nil)
	u.start("add", "--no-check", "other", "--", "true").exits(2, "is gone", "write {}")
}

func TestClaudeCodesDenyOutlastsItsFile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	settings := testkit.Write(t, u.home+"/shop/.claude/settings.json", encode(rules("deny", "mcp__a__write")))
	project := u.project("shop", object{"a": u.fake()}, nil)
	testkit.Write(t, settings, "{")
	project.start("call", "a__write").exits(1, "gone or broken")
	testkit.Equal(t, os.Remove(settings), nil)
	project.start("call", "--no-daemon", "a__write").exits(1, "gone or broken")
	project.ok("trust", "--yes")
	project.ok("call", "a__write")
}

func TestAnMCPClientsWritesAreHeldToItsProfileAndAWholeConfig(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	files := object{"command": npm(t, "mcp-server-filesystem"), "args": []string{"."}}
	u.configure(object{"files": files}, object{"profiles": object{"ci": rules("allow", "files__write_file(path:./*.md)")}})
	write := func(c *lineClient, path string) string {
		return c.call("files__write_file", encode(object{"path": path, "content": "x"}))
	}
	limited, free := u.lineClient(false, "{}", "--profile", "ci"), u.lineClient(false, "{}")
	testkit.Contains(t, write(limited, "a.md"), "Successfully")
	testkit.Contains(t, write(limited, "a.txt"), "allowed only as", "!--yes")
	testkit.Contains(t, write(free, "a.txt"), "Successfully")
	testkit.Write(t, u.config, "{")
	testkit.Contains(t, write(free, "b.txt"), "denied by the bridge")
}

func TestAlwaysIsNotOfferedOutsideAnAllowRule(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	files := object{"command": npm(t, "mcp-server-filesystem"), "args": []string{"."}}
	u.configure(object{"files": files}, rules("allow", "files__write_file(path:./reports/**)"))
	u.api.Play(standin.Script(standin.Use("files__write_file", `{"path":"a.md","content":"x"}`), standin.Say("Done.")))
	p := u.terminal("ask", "go")
	p.answer("allowed only as", "y\n")
	p.exits(0)
	testkit.Contains(t, p.stdout.String()+p.stderr.String(), "!lways")
}

func TestAMisplacedSecretIsNotShown(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{
		"a": object{"command": "KEY=hunter2hunter2 node x.js"},
		"b": object{"url": u.api.URL, "headers": object{"Authorization: Bearer hunter2hunter2": ""}},
	}, nil)
	u.start("doctor").exits(1, "KEY=", "Authorization", "!hunter2")
}
