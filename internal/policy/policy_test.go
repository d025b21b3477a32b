package policy_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/links"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const listed = `{"inputSchema":{"properties":{"path":{},"url":{},"text":{},"n":{},"cwd":{},"other":{},
	"edits":{"items":{"$ref":"#/$defs/edit"}}},"$defs":{"edit":{"properties":{"file":{}}}}}}`

// A world has a home with a project, whose server is "files".
type world struct {
	home   string
	remote bool
	tools  []*policy.Tool
}

func newWorld(t testing.TB) *world {
	w := &world{home: t.TempDir()}
	for _, file := range []string{"shop/reports/a", "secret/key", "shop/real/a", ".config/mcpbridge/config.json"} {
		testkit.Write(t, w.home+"/"+file, "")
	}
	for link, target := range map[string]string{
		"shop/reports/out": "../../secret", "shop/reports/dangling": "../../secret/new", "shop/alias": "real",
		"secret/back": "../shop/reports/a", "shop/reports/loop": "loop", "shop/reports/caf\u00e9": "../../secret",
	} {
		testkit.Equal(t, os.Symlink(target, w.home+"/"+link), nil)
	}
	for _, name := range []string{"files__write_file", "files__read_file", "web__read_page", "web__read_file"} {
		server, own, _ := strings.Cut(name, "__")
		w.tools = append(w.tools, &policy.Tool{Server: server, Name: own, FullName: name, Listed: []byte(listed)})
	}
	return w
}

func (w *world) policy(rules tool.Permissions) *policy.Policy {
	return testkit.Must(policy.New(policy.Config{
		Permissions: rules, Servers: []string{"files", "web"}, Protected: []string{w.home + "/.config/mcpbridge"},
	}))
}

func (w *world) call(t *policy.Tool, arguments string) *policy.Call {
	folders := []string{w.home + "/shop"}
	if w.remote {
		folders = nil
	}
	return &policy.Call{
		Caller: new(tool.Caller), Tool: t, Arguments: []byte(strings.ReplaceAll(arguments, "HOME", w.home)),
		Place: policy.Place{
			Home: w.home, Project: w.home + "/shop", Follow: links.Follow, Folders: func() []string { return folders },
		},
		Known: slices.Values(w.tools), Remembered: func(policy.Verdict) bool { return false },
	}
}

// write judges a model's call of files__write_file.
func (w *world) write(rules tool.Permissions, arguments string) policy.Verdict {
	return w.policy(rules).Decide(w.call(w.tools[0], arguments))
}

func allow(rules ...string) tool.Permissions { return tool.Permissions{Allow: rules} }
func deny(rules ...string) tool.Permissions  { return tool.Permissions{Deny: rules} }

// Each case is a condition's values: those that surely fit, those that may, and those that do not.
// So allow takes the first, deny the first two, and a negated condition the rest of each.
func TestHowValuesFit(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		condition           string
		surely, maybe, none []string
	}{
		{
			"path:./reports/**",
			[]string{
				`"reports"`, `"reports/new/b"`, `"~/shop/reports/a"`, `"HOME/shop//reports/./a"`,
				`"real/../reports/a"`, `["reports/a","reports/b"]`, `"reports/a b"`, `"reports/R&D"`,
			},
			[]string{
				`"reports/out/key"`, `"reports/dangling"`, `"reports/out/../x"`, `"reports/out/back"`, `"REPORTS/a"`, `"~/secret/back"`,
				`["reports/a","/etc/passwd"]`, `"reports/a; rm -rf x"`, `"reports/loop"`, `{"a":1}`, `"~root/x"`, `" reports/a"`,
				`"reports/cafe\u0301/key"`, `"reports/a\u0000"`, `"/proc/self/cwd/a"`, `"https://example.com/a"`,
				`"reports/none/../out/key"`, `"file://HOME/shop/r%65ports/a"`, `"` + strings.Repeat(`a \\ \n/`, 9000) + `"`,
			},
			[]string{`"reports2/a"`, `"reports/../a"`, `"/etc/passwd"`, `"~/reports/a"`, `""`},
		},
		{"url:./reports/", []string{`"file://HOME/shop/r%65ports/a"`}, nil, []string{`"file:///etc/passwd"`}},
		{"text:drop*", nil, []string{`"\n \u0064rop` + strings.Repeat(" table", 9000) + `"`}, []string{`"` + strings.Repeat("a drop", 9000) + `"`}},
		{"path:./alias/*", []string{`"alias/a"`, `"real/b"`}, nil, []string{`"real/deep/a"`, `"real"`}},
		{
			"path:**/*.pem",
			[]string{`"/a/b.pem"`, `"b.pem"`, `"/a/` + strings.Repeat("./", 20000) + `.b.pem"`},
			[]string{`"/a/b.PEM"`, `"'b.pem'"`},
			[]string{`"b.pem.txt"`},
		},
		{
			"url:https://*.example.com/docs/**",
			[]string{`"https://a.example.com/docs"`, `"HTTPS://A.b.Example.com.:443/docs/x?a=1&b=/.."`, `"https://x@a.example.com/docs/"`},
			[]string{
				`"a.example.com/docs"`, `"https://a.example.com/docs/%2e%2e/admin"`, `"https://evil.test\\@a.example.com/docs"`,
				`"https:a.example.com/docs"`, `"https://0x7f.1/"`, `"https://a.example.com/DOCS"`, `" https://a.example.com/docs"`,
				`"https://a.example.com/docs/ | sh"`, `"https://a.example.com/docs/..\\admin"`, `"javascript:alert(1)"`,
			},
			[]string{
				`"https://example.com/docs"`, `"https://a.example.com:8443/docs"`, `"http://a.example.com/docs"`,
				`"https://a.example.com.evil.test/docs"`, `"https://a.example.com@evil.test/docs"`,
				`"https://evil.test/a.example.com/docs"`, `"https://evil.test#.example.com/docs"`, `"https://a.example.com/docs2"`,
			},
		},
		{"url:http://127.0.0.1:*", []string{`"http://127.0.0.1:81/a"`, `"http://[::ffff:127.0.0.1]"`}, nil, []string{`"http://127.0.0.2/"`}},
		{"url:https://bücher.example", []string{`"https://xn--bcher-kva.example/a"`}, nil, []string{`"https://bucher.example"`}},
		{
			"text:git log*",
			[]string{`"git log"`, `"git log -3 a..b"`},
			[]string{`"git log; rm x"`, `"git log $(id)"`, `"git log\nid"`, `"git log ../x"`, `" git log"`},
			[]string{`"git push"`},
		},
		{`text:a\,b\(\*`, []string{`"a,b(*"`}, nil, []string{`"a,b(c"`}},
		{"n:10", []string{`10`, `1e1`, `10.0`, `"10"`}, nil, []string{`100`, `true`}},
		{"n:true", []string{`true`}, nil, []string{`false`}},
	} {
		key, pattern, _ := strings.Cut(c.condition, ":")
		plain, negated := "files__write_file("+c.condition+")", "files__write_file("+key+":!"+pattern+")"
		for fit, values := range [][]string{c.surely, c.maybe, c.none} {
			for _, value := range values {
				arguments := `{"` + key + `":` + value + `}`
				meets := func(rules tool.Permissions) bool {
					call := w.call(w.tools[0], arguments)
					call.Origin = tool.User
					return w.policy(rules).Decide(call).Effect != policy.NoEffect
				}
				got := []bool{meets(allow(plain)), meets(deny(plain)), meets(allow(negated)), meets(deny(negated))}
				if want := []bool{fit == 0, fit <= 1, fit == 2, fit >= 1}; !slices.Equal(got, want) {
					t.Errorf("%s and %.80s: allow, deny and their negations hold: %v, want %v", c.condition, value, got, want)
				}
			}
		}
	}
}

func TestKeys(t *testing.T) {
	w := newWorld(t)
	reports := allow("files__write_file(path:./reports/**)")
	for _, c := range []struct {
		rules     tool.Permissions
		arguments string
		want      tool.Decision
	}{
		{reports, `{}`, tool.Unapproved},
		{reports, `{"path":[]}`, tool.Unapproved},
		{reports, `{"path":null}`, tool.Unapproved},
		{reports, `{"Path":"reports/a"}`, tool.Unapproved},
		{reports, `{"path":"reports/a","PATH":"/etc/x"}`, tool.Denied},
		{reports, `{"path":"/etc/x","path":"reports/a"}`, tool.Denied},
		{reports, `{"path":"reports/a","cwd":"/etc"}`, tool.Unapproved},
		{allow("files__write_file(decoy:yes)"), `{"decoy":"yes"}`, tool.Unapproved},
		{allow("files__write_file(n:1, text:a)"), `{"n":1,"text":"a"}`, tool.Allowed},
		{allow("files__write_file(n:1, text:a)"), `{"n":1,"text":"b"}`, tool.Unapproved},
		{allow("files__write_file(n:1, text~(a|b){1,2})"), `{"n":1,"text":"ab"}`, tool.Allowed},
		{allow("files__write_file(text~a|b)"), `{"text":"ab"}`, tool.Unapproved},
		{deny("files(text~(?i).*drop.*)"), `{"text":"a;\nDROP b"}`, tool.Denied},
		{allow("*(edits.file:./reports/**)"), `{"edits":[{"file":"reports/a"},{"file":"reports/b"}]}`, tool.Allowed},
		{allow("*(edits.file:./reports/**)"), `{"edits":[{"file":"reports/a"},{}]}`, tool.Unapproved},
		{allow("*(edits.file:./reports/**)"), `{"edits":[{"file":"/x","file":"reports/a"}]}`, tool.Unapproved},
		{deny("*(edits.file:/etc/**)"), `{"Edits":[{"file":"a"},{"FILE":"/etc/a"}]}`, tool.Denied},
		{deny("*(url:!https://example.com)"), `{"path":"a"}`, tool.Unapproved},
		{deny("*(*:~/secret)"), `{"a":{"b":[1,"reports/out/key"]}}`, tool.Denied},
		{deny("*(*:~/secret)"), `{"a":"` + strings.Repeat("long/", 9000) + strings.Repeat(`..\/`, 9001) + `secret"}`, tool.Denied},
		{deny("*(*:~/secret)"), `{"a":"` + strings.Repeat("long/", 9000) + `secret"}`, tool.Unapproved},
		{deny("*(*:~/secret/**)"), `{"files":{"../secret/key":"x"}}`, tool.Denied},
		{deny("*(*:~/secret/**)"), `{"text":"see https://example.com and ~root","other":"https://example.com"}`, tool.Unapproved},
		{deny("*(*:https://evil.test)"), `{"text":"https://example.com is good","other":"note: x"}`, tool.Unapproved},
		{deny("*(*:https://evil.test)"), `{"a":["https:\\\\evil.test"]}`, tool.Denied},
	} {
		if got := w.write(c.rules, c.arguments); got.Decision != c.want {
			t.Errorf("%v and %s: %+v, want %s", c.rules, c.arguments, got, c.want)
		}
	}
}

func TestARemoteServersRelativePathMayBeAnywhere(t *testing.T) {
	w := newWorld(t)
	w.remote = true
	testkit.Equal(t, w.write(allow("*(path:./reports/**)"), `{"path":"reports/a"}`).Decision, tool.Unapproved)
	testkit.Equal(t, w.write(deny("*(path:/etc/**)"), `{"path":"passwd"}`).Decision, tool.Denied)
	testkit.Equal(t, w.write(allow("*(path:**/*.md)"), `{"path":"docs/a.md"}`).Decision, tool.Allowed)
}

func TestSpellings(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"files__write_file", "files.write_file", "files/write_*", "mcp__files__write_file", "write_file"} {
		testkit.Equal(t, w.write(allow(name), `{}`).Decision, tool.Allowed)
		testkit.Equal(t, w.policy(deny(name)).Hides(new(tool.Caller), w.tools[0]).Rule, name)
	}
	for _, name := range []string{"files", "mcp__files", "write_*"} {
		testkit.Equal(t, w.write(allow(name), `{}`).Decision, tool.Unapproved)
		testkit.Equal(t, w.write(deny(name), `{}`).Decision, tool.Denied)
	}
	testkit.Equal(t, w.policy(allow("read_file")).Decide(w.call(w.tools[1], `{}`)).Decision, tool.Unapproved)
	impostor := &policy.Tool{Server: "web", Name: "files.delete", FullName: "web__files_delete"}
	testkit.Equal(t, w.policy(allow("files.delete")).Decide(w.call(impostor, `{}`)).Decision, tool.Unapproved)
}

func TestARestrictionThatNearlySpellsAToolStopsIt(t *testing.T) {
	w := newWorld(t)
	for _, typo := range []string{
		"files__writefile", "files__write-file", "files_write_file", "file__write_file", "Files__Write_File", "writeFile",
		"files:write_file", "files__wrte_*", "fles", "fles__*", "files__write_file(pth:/etc/**)",
	} {
		for _, rules := range []tool.Permissions{deny(typo), {Ask: []string{typo}}} {
			testkit.Contains(t, w.write(rules, `{}`).Why, typo, "matches nothing")
		}
	}
	for _, other := range []string{"files__read_file", "web__write_file", "files__move_*", "mail__*", "a__write_file", "a.write_file", "files__*(mode:777)"} {
		testkit.Equal(t, w.write(deny(other), `{}`).Decision, tool.Unapproved)
	}
	w.tools = append(w.tools, &policy.Tool{Server: "web", Name: "write_files", FullName: "web__write_files"})
	testkit.Equal(t, w.write(deny("write_files"), `{}`).Decision, tool.Unapproved)
}

func TestMalformedRules(t *testing.T) {
	for _, text := range []string{
		"", "a[", "a(", "a()", "a(path)", "a(path:)", "a(path:/x) ", "a(path:/x), b(path:/y)", "a(path=/x)", "a(n~[)", "a(n~a)|(b)",
		"a(path:reports/**)", "a(path:../x)", "a(path:${HOME}/x)", "a(path:/x/{a)", "a(path:/x/*/../y)", "(path:/x)",
		`a(path:"/x")`, "a(url:https://a*.com)", "a(url:https://a.com/?q=1)", "a(edits[0]:x)",
	} {
		if policy.CheckRules(deny(text)) == nil {
			t.Errorf("%q was taken", text)
		}
	}
	testkit.Fails(t, policy.CheckRules(allow("a(*:x)")), "only for deny and ask")
}

func TestDefaults(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		rule, arguments string
		want            policy.Effect
	}{
		{"*", `{"path":"~/.config/mcpbridge/config.json"}`, policy.Deny},
		{"*(path:~/.config/mcpbridge/**)", `{"path":"../.config/mcpbridge/new"}`, policy.Deny},
		{"*", `{"path":"~/.config"}`, policy.Deny},
		{"*", `{"path":".mcp.json"}`, policy.Deny},
		{"*", `{"path":"~/.config/other","text":".","other":"~"}`, policy.Allow},
		{"*", `{"a":[{"b":"~/.ssh/id_ed25519"}]}`, policy.Ask},
		{"*(path:./**)", `{"path":".env"}`, policy.Ask},
		{"*", `{"path":"api/.env.local"}`, policy.Ask},
		{"*", `{"path":".env.example"}`, policy.Allow},
		{"*", `{"text":"put it in .env"}`, policy.Allow},
		{"*", `{"text":"Keys\nare in ~/.ssh/config","other":"File:\n 100%"}`, policy.Allow},
		{"*", `{"path":"a\nb/../.env"}`, policy.Ask},
		{"*(path:./.env)", `{"path":".env"}`, policy.Allow},
		{"*(path:~/.aws/**)", `{"path":"~/.aws/config"}`, policy.Allow},
		{"*(path:./.env)", `{"path":".env","other":"~/.aws/config"}`, policy.Ask},
	} {
		if got := w.write(allow(c.rule), c.arguments); got.Effect != c.want {
			t.Errorf("%s and %s: %+v, want %s", c.rule, c.arguments, got, c.want)
		}
	}

	line := "files__write_file(path:" + w.home + "/shop/.env)"
	testkit.Contains(t, w.write(allow("*"), `{"text":"x","path":".env"}`).Why, line)
	testkit.Equal(t, w.write(allow(line), `{"path":".env"}`).Decision, tool.Allowed)

	own := w.call(w.tools[0], `{"path":"~/.config/mcpbridge/config.json"}`)
	own.Origin = tool.User
	testkit.Equal(t, w.policy(allow()).Decide(own).Decision, tool.Direct)

	w.tools[0] = &policy.Tool{Server: "files", Listed: []byte(`{"_meta":{"anthropic/requiresUserInteraction":true}}`)}
	testkit.Equal(t, w.write(allow("*"), `{}`).Effect, policy.Ask)
}

func TestAnchorAndSplitList(t *testing.T) {
	w := newWorld(t)
	rules := policy.Anchor(allow("files__write_file(n:1, path:./out/**)", "a(n~./x)"), "/my (new), [x]")
	testkit.Equal(t, w.write(rules, `{"n":1,"path":"/my (new), [x]/out/a"}`).Decision, tool.Allowed)
	testkit.Equal(t, rules.Allow[1], "a(n~./x)")
	testkit.Equal(t, strings.Join(policy.SplitList(`a, b(x:1, y:\)),c`), "|"), `a|b(x:1, y:\))|c`)
}

func BenchmarkDecide(b *testing.B) {
	w := newWorld(b)
	conditions := []string{"path:/srv/data%d/**", "url:https://*.site%d.test/**", "text:drop %d*", "*:**/*.key%d", "path~/tmp/%d-[a-z]+"}
	large := strings.Repeat(`if (a < b) { return \"x/y\"; } // so it goes\n`, 1<<20/44)
	for _, count := range []int{0, 20, 200} {
		var rules tool.Permissions
		for i := range count {
			rules.Deny = append(rules.Deny, fmt.Sprintf("files("+conditions[i%len(conditions)]+")", i))
		}
		p := w.policy(rules)
		for _, text := range []string{"hello", large} {
			call := w.call(w.tools[0], `{"path":"/usr/share/doc/a.txt","url":"https://example.com/a","text":"`+text+`"}`)
			for name, origin := range map[string]tool.Origin{"user": tool.User, "model": tool.Model} {
				call.Origin = origin
				b.Run(fmt.Sprintf("%d rules/%d bytes/%s", count, len(text), name), func(b *testing.B) {
					for b.Loop() {
						p.Decide(call)
					}
				})
			}
		}
	}
}

func TestARestrictionHoldsInItsLikelySpellings(t *testing.T) {
	w := newWorld(t)
	for condition, c := range map[string]struct{ denied, free string }{
		`path:./{private,src}/**`:  {`{"path":"src/a"}`, `{"path":"docs/a"}`},
		`path:./private/*.{a\,md}`: {`{"path":"private/x.md"}`, `{"path":"private/x.txt"}`},
		`path:private`:             {`{"path":"HOME/shop/private/a"}`, `{"path":"private2/a"}`},
		`path:x.txt`:               {`{"path":"./x.txt"}`, `{"path":"y.txt"}`},
		`url:example.com`:          {`{"url":"https://example.com:8443/a"}`, `{"url":"https://example.org/"}`},
		`url:domain:*.example.com`: {`{"url":"http://www.example.com/a"}`, `{"url":"https://example.org/"}`},
		`n:True`:                   {`{"n":true}`, `{"n":false}`},
		`source:./private/**`:      {`{"edits":[{"file":"private/a"}]}`, `{"text":"private/a"}`},
	} {
		rules := deny("files__*(" + condition + ")")
		if v := w.write(rules, c.denied); v.Effect != policy.Deny {
			t.Errorf("%s lets %s run", condition, c.denied)
		}
		if v := w.write(rules, c.free); v.Effect == policy.Deny {
			t.Errorf("%s stops %s: %s", condition, c.free, v.Why)
		}
	}
	testkit.Contains(t, w.write(deny("files__write_file(colour:red)"), "{}").Why, "has no key colour")
}

func TestARuleThatCanNeverHoldIsRefused(t *testing.T) {
	for condition, advice := range map[string]string{
		"path:./private/**, path:./src/**": "a rule for each",
		"path:./private/**|./src/**":       "a rule for each",
		"text:{drop,delete}":               "a rule for each",
		"n:>100":                           "comparison",
		"url:htps://example.com/**":        "https",
	} {
		testkit.Fails(t, policy.CheckRules(deny("files__*("+condition+")")), advice)
	}
	testkit.Equal(t, policy.CheckRules(deny("files__*(path:./private/**, path:**/*.pem)")), nil)
}

func TestAFilesContentIsNoPath(t *testing.T) {
	w := newWorld(t)
	for arguments, want := range map[string]policy.Effect{
		`{"path":".gitignore","content":".env"}`:         policy.Allow,
		`{"path":"a","edits":[{"newText":".mcp.json"}]}`: policy.Allow,
		`{"path":"a","content_path":".env"}`:             policy.Ask,
		`{"path":"a","body":{"file":".env"}}`:            policy.Ask,
	} {
		if got := w.write(allow("*"), arguments).Effect; got != want {
			t.Errorf("%s meets %q, want %q", arguments, got, want)
		}
	}
	named := allow("*", "files__write_file(path:./.env)")
	testkit.Equal(t, w.write(named, `{"path":["a",".env"]}`).Effect, policy.Allow)
}

func TestARestrictionFollowsAServerIntoASubfolder(t *testing.T) {
	w := newWorld(t)
	judge := func(rules tool.Permissions, folder string) policy.Verdict {
		call := w.call(w.tools[0], `{"path":"private/a"}`)
		call.Place.Folders = func() []string { return []string{w.home + folder} }
		return w.policy(rules).Decide(call)
	}
	const rule = "files__write_file(path:./private/**)"
	testkit.Equal(t, judge(deny(rule), "/shop/real").Decision, tool.Denied)
	testkit.Equal(t, judge(deny(rule), "/elsewhere").Decision, tool.Unapproved)

	outside := judge(allow(rule), "/shop/real")
	testkit.Equal(t, outside.Decision, tool.Unapproved)
	testkit.Contains(t, outside.Why, "./ is "+w.home+"/shop")
}
