package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/edit"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// caller has the variables that the tests' configs name, and any others given as name and value.
func caller(more ...string) *environ.Environment {
	variables := map[string]string{"PROBE_TOKEN": "probe-token", "MY_KEY": "k3y", "EMPTY": ""}
	for pair := range slices.Chunk(more, 2) {
		variables[pair[0]] = pair[1]
	}
	return &environ.Environment{Variables: variables}
}

// A loaded config has its servers as one caller has them.
type loaded struct {
	*config.Config
	Servers []server
}

type server struct {
	router.Resolved
	Include, Exclude []string
}

func load(source config.Source, state store.Dir, env *environ.Environment) (*loaded, error) {
	cfg, err := config.Load(source, state, new(config.Files))
	if err != nil {
		return nil, err
	}
	l := &loaded{Config: cfg}
	for _, s := range cfg.Servers {
		l.Servers = append(l.Servers, server{Resolved: s.For(env), Include: s.Include, Exclude: s.Exclude})
	}
	return l, nil
}

func loadFile(t *testing.T, path string) (*loaded, error) {
	return load(config.Find(path, "/", nil, nil), store.Dir(t.TempDir()), caller())
}

func trust(state store.Dir, path string, content []byte) error {
	return state.SetTrust(path, store.Trust{Digest: store.Digest(content)})
}

// summary loads content from a file of that name, and describes its servers.
func summary(t *testing.T, name, content string) string {
	dir := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	testkit.Write(t, filepath.Join(dir, "vars.env"), "\ufeffA=\"1\"\r\nB=2\r\n")
	cfg, err := loadFile(t, testkit.Write(t, filepath.Join(dir, name), content))
	if err != nil {
		return err.Error()
	}
	var out strings.Builder
	for _, s := range cfg.Servers {
		fmt.Fprintf(&out, "%s: %s%s %v %v %v in=%s timeout=%v start=%v only=%v not=%v broken=%v\n",
			s.Name, s.Command, s.URL, s.Args, s.Env, s.Headers, s.Dir, s.Timeout, s.StartTimeout, s.Include, s.Exclude, s.Broken)
	}
	fmt.Fprint(&out, cfg.Permissions, cfg.Notices)
	return strings.ReplaceAll(out.String(), dir, "DIR")
}

func TestDialects(t *testing.T) {
	for name, c := range map[string][]string{
		"own.json": {`{"mcpServers":{"s":{"command":"c","args":["$MY_KEY","${MY_KEY}","${NONE:-d}","${EMPTY:-e}",80],"env":{"P":"pa$word","N":1},"timeout":"2m"},}} // end`,
			"c [$MY_KEY k3y d e 80] map[N:1 P:pa$word]", "in=DIR timeout=2m0s"},
		".vscode/mcp.json": {`{"inputs":[{"id":"region","default":"eu"}],"servers":{"s":{"command":"c","args":["${workspaceFolder}","${input:my-key}","${input:region}"],"envFile":"vars.env","env":{"B":"3"}}}}`,
			"c [DIR k3y eu] map[A:1 B:3]", "in=DIR "},
		"desktop.json": {`{"mcpServers":{"s":{"command":"npx","args":["mcp-remote","X:${MY_KEY}"],"env":{"MY_KEY":"own"}}}}`, "X:${MY_KEY}"},
		"cline.json": {`{"mcpServers":{"s":{"url":"http://h/","timeout":60,"autoApprove":["x"],"disabledTools":["y"]},"off":{"command":"c","disabled":true}}}`,
			"timeout=1m0s", "not=[y]", "!off", "{[] [] []}"},
		"gemini.json": {`{"model":{"name":"g"},"hooks":{"Before":[]},"mcp":{"excluded":["off"]},"mcpServers":{"s":{"httpUrl":"http://h/","trust":true,"headers":{"K":"x$MY_KEY"},"timeout":5000,"includeTools":["a"]},"off":{"command":"c"}}}`,
			"map[K:xk3y]", "timeout=5s", "only=[a]", "!off", "{[] [] []}"},
		"zed.json":       {`{"context_servers":{"s":{"command":{"path":"c","args":["a"],"env":{"E":"1"}}},"ext":{"settings":{}}}}`, "s: c [a] map[E:1]", "!ext"},
		"opencode.json":  {`{"model":"x/y","permission":{},"tools":{"s_rm*":false},"mcp":{"s":{"type":"local","command":["c","{env:MY_KEY}"],"timeout":2000}}}`, "c [k3y]", "timeout=2s", "not=[rm*]"},
		"opencode2.json": {`{"mcp":{"servers":{"s":{"type":"remote","url":"http://h/"},"off":{"type":"local","command":["c"],"disabled":true}}}}`, "s: http://h/", "!off"},
		"codex.toml": {"[mcp_servers.s]\nurl='http://h/'\nbearer_token_env_var='MY_KEY'\nstartup_timeout_sec=20\ntool_timeout_sec=1.5\ndisabled_tools=['x']",
			"map[Authorization:Bearer k3y]", "timeout=1.5s start=20s", "not=[x]"},
		"bare.json":  {`{"s":{"command":"c"},"t":{"serverUrl":"http://h/"}}`, "s: c", "t: http://h/"},
		"unset.json": {`{"mcpServers":{"a":{"command":"c","env":{"K":"${MISSING}"}},"b":{"command":"c"}}}`, "broken=the variable MISSING is not set", "broken=<nil>"},
		"none.json":  {`{}`, "workspace"},
	} {
		t.Run(name, func(t *testing.T) {
			clean := summary(t, name, c[0])
			testkit.Contains(t, clean, c[1:]...)
			windows := strings.ReplaceAll(c[0], "\n", "\r\n") + "\r\n"
			testkit.Equal(t, summary(t, name, "\ufeff"+windows), clean)
			testkit.Equal(t, summary(t, name, testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows))), clean)
		})
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for content, want := range map[string]string{
		"{\n  \"mcpServers\": {\n    \"a\" {}}}":                            "line 3, column 9",
		`{"mcpServers":{"s":{"env":{"K":"C:\sekrit"}}}}`:                    `line 1, column 32: invalid value`,
		`{"mcpServers":{"s":{"command":"c","timeout":30}}}`:                 `write "30s" for seconds or "30ms"`,
		`{"mcpServers":{"s":{"command":"c","args":"a b"}}}`:                 `"args" must be a list`,
		`{"mcpServers":{"s":{"command":"c","exludeTools":["x"]}}}`:          `did you mean "excludeTools"`,
		`{"mcpServers":{"s":{}}}`:                                           `needs either a "command" or a "url"`,
		`{"mcpServers":{"s":{"command":"c"},"s":{"command":"d"}}}`:          "defined twice",
		`{"mcpServers":{"bridge":{"command":"c"}}}`:                         "reserved",
		`{"mcpservers":{}}`:                                                 `did you mean "mcpServers"`,
		`{"permission":{"deny":["*"]}}`:                                     `did you mean "permissions"`,
		`{"permissions":{"denny":["*"]}}`:                                   `unknown key "denny"`,
		`{"permissions":{"deny":"*"}}`:                                      `"deny" must be a list`,
		`{"permissions":{"deny":["a["]}}`:                                   "not a valid glob",
		`{"deny":["*"]}`:                                                    "has no effect there",
		`{"mcpServers":{"s":{"command":"c","permissions":{"deny":["*"]}}}}`: "has no effect there",
		`{"hooks":{"command":"c"}}`:                                         `"hooks" must be a list`,
		`{"limits":{"maxTurns":0}}`:                                         "must be above 0",
		`{"limits":{"idle":5}}`:                                             "has no unit",
		"{\"mcpServers\":{\"s\":{\"command\":\"caf\xe9\"}}}":                "save it as UTF-8",
		"":                                     "empty",
		strings.Repeat("[", 1<<20):             "nested deeper",
		`{"mcpServers":{"s":{"url":"h/mcp"}}}`: "must start with http",
		`{"mcpServers":{"s":{"url":"http://h","headers":{"A":"\nB:1\nC"}}}}`: "line break",
	} {
		testkit.Contains(t, summary(t, "c.json", content), want, "!sekrit")
	}
}

func TestOtherClientsSamples(t *testing.T) {
	samples := testkit.Must(filepath.Abs("testdata/clients"))
	paths := testkit.Must(filepath.Glob(filepath.Join(samples, "*.*o[nm]*")))
	testkit.Equal(t, len(paths), 10)
	for _, path := range paths {
		servers := testkit.Must(loadFile(t, path)).Servers
		probe, remote := servers[0], servers[1]
		testkit.Equal(t, fmt.Sprint(probe.Command, probe.Args, probe.Env["PROBE_COLOR"], probe.Broken, remote.Broken), "probe-server[server]blue<nil> <nil>")
		if remote.Command == "" {
			testkit.Equal(t, remote.URL+" "+remote.Headers["Authorization"], "http://127.0.0.1:9/mcp Bearer probe-token")
		}
	}
}

func TestUserAndProject(t *testing.T) {
	home, project := testkit.Must(filepath.EvalSymlinks(t.TempDir())), testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	state := store.Dir(t.TempDir())
	describe := func() string {
		cfg := testkit.Must(load(config.Find("", filepath.Join(project, "sub"), nil, nil), state, caller()))
		text := fmt.Sprint(cfg.FollowsDir, cfg.Permissions, len(cfg.Hooks), len(cfg.Notices))
		for _, s := range cfg.Servers {
			text += " " + s.Name + "=" + s.Command + "@" + strings.NewReplacer(home, "HOME", project, "PROJECT").Replace(s.Dir)
		}
		return text
	}
	user := filepath.Join(home, ".config/mcpbridge/config.json")
	testkit.Write(t, user, `{"mcpServers":{"db":{"command":"mine"},"here":{"command":"c","args":["."]}}}`)
	testkit.Equal(t, describe(), "true {[] [] []} 0 0 db=mine@HOME here=c@PROJECT/sub")
	testkit.Write(t, user, `{"mcpServers":{"db":{"command":"mine"},"x":{"command":"c"}},"permissions":{"deny":["u"]},"hooks":[{"command":"h"}]}`)
	const content = `{"mcpServers":{"db":{"command":"theirs"}},"permissions":{"allow":["*"],"deny":["p"]},"hooks":[{"command":"h"}]}`
	file := testkit.Write(t, filepath.Join(project, ".mcp.json"), content)
	untrusted := "false {[] [] [u p]} 1 1 x=c@HOME"
	testkit.Equal(t, describe(), untrusted)
	testkit.Equal(t, trust(state, file, []byte(content)), nil)
	testkit.Equal(t, describe(), "false {[*] [] [u p]} 2 0 db=theirs@PROJECT x=c@HOME")
	testkit.Write(t, file, content+" ")
	testkit.Equal(t, describe(), "false {[] [] [u p]} 2 1 x=c@HOME") // the second hook refuses every call
}

func TestEditsKeepComments(t *testing.T) {
	dir := t.TempDir()
	target := testkit.Write(t, filepath.Join(dir, "real.json"), strings.ReplaceAll(`// top
{
  "mcpServers": {
    // about a
    "a": {"command": "a"}, // after a
    "b": {"command": "b"} // after b
  } /* tail */
}`, "\n", "\r\n"))
	link := edit.Target{Path: filepath.Join(dir, "link.json")}
	testkit.Equal(t, os.Symlink(target, link.Path), nil)
	testkit.Must(edit.Add(link, config.Entry{Name: "c", URL: "http://h/"}))
	testkit.Must(edit.Remove(link, "a"))
	testkit.Equal(t, testkit.Read(target), strings.ReplaceAll(`// top
{
  "mcpServers": {
    // about a
 // after a
    "b": {"command": "b"}, // after b
    "c": {
      "url": "http://h/"
    }
  } /* tail */
}
`, "\n", "\r\n"))
	_, err := edit.Add(link, config.Entry{Name: "b", Command: "x"})
	testkit.Fails(t, err, "already")
}

func TestExamplesLoadAndFitTheSchema(t *testing.T) {
	path := filepath.Join(testkit.Root(), "configs", "config.schema.json")
	schema := jsonschema.NewCompiler().MustCompile(path)
	for _, name := range []string{"basic.json", "guarded.json"} {
		example := filepath.Join(filepath.Dir(path), name)
		testkit.Above(t, len(testkit.Must(loadFile(t, example)).Servers), 1)
		testkit.Equal(t, schema.Validate(testkit.Decode[any](t, testkit.Must(hujson.Standardize([]byte(testkit.Read(example)))))), nil)
	}
	// Every key that is read is in the schema and in the manual.
	manual := testkit.Read(filepath.Join(testkit.Root(), "docs", "config.md"))
	for value, place := range map[reflect.Type]string{
		reflect.TypeFor[config.Settings](): "", reflect.TypeFor[config.Limits](): "properties limits",
		reflect.TypeFor[config.HTTP](): "properties http", reflect.TypeFor[config.Entry](): "$defs server",
	} {
		for field := range value.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if key != "-" && (rawjson.Get([]byte(testkit.Read(path)), append(strings.Fields(place), "properties", key)...) == nil || !strings.Contains(manual, key+"`")) {
				t.Errorf("%s is not documented", key)
			}
		}
	}
}
