package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/edit"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// policyOf loads a file and gives the policy of its server s: "null" if that is unconfined, or else why it is broken.
func policyOf(t *testing.T, content string) string {
	dir := tempDir(t)
	source := config.Find(testkit.Write(t, dir+"/c.json", content), "/caller", nil, nil)
	env := caller("HOME", "/home/u")
	for _, server := range testkit.Must(load(source, store.Dir(t.TempDir()), env)).Servers {
		if server.Name == "s" && server.Broken != nil {
			return "broken: " + server.Broken.Error()
		}
		if server.Name == "s" {
			return strings.ReplaceAll(string(rawjson.Marshal(server.Sandbox)), dir, "DIR")
		}
	}
	return "left out"
}

func TestTurningASandboxOn(t *testing.T) {
	const rules = `{"network":{"allowedDomains":["a.test"]}}`
	for members, want := range map[string]string{
		`"sandbox":true`:                            "{}",
		`"sandbox":{}`:                              "{}",
		`"sandboxEnabled":true`:                     "{}",
		`"sandboxEnabled":true,"sandbox":false`:     "{}",
		`"sandbox":` + rules:                        rules,
		`"sandboxEnabled":true,"sandbox":` + rules:  rules,
		`"sandboxEnabled":null,"sandbox":` + rules:  rules,
		`"sandboxEnabled":false,"sandbox":` + rules: "null",
		`"sandbox":false`:                           "null",
		`"sandbox":null`:                            "null",
		`"_sandbox":true`:                           "null",
	} {
		t.Run(members, func(t *testing.T) {
			testkit.Equal(t, policyOf(t, withServer(`"command":"c",`+members)), want)
		})
	}
}

func TestAMistakeInASandboxStopsItsServer(t *testing.T) {
	for members, cause := range map[string]string{
		`"sanbox":true`:                                        `did you mean "sandbox"`,
		`"Sandbox":true`:                                       `did you mean "sandbox"`,
		`"sandbox_enabled":true`:                               `did you mean "sandboxEnabled"`,
		`"sandboxEnabled":"maybe"`:                             "must be true or false",
		`"sandbox":true,"sandboxEnabled":false`:                "remove one of them",
		`"sandbox":"yes"`:                                      "it takes true, or",
		`"sandbox":[]`:                                         "it takes true, or",
		`"sandbox":{"denyRead":["/x"]}`:                        "it takes true, or",
		`"sandbox":{"filesystem":{"denyReads":["/x"]}}`:        "denyReads",
		`"sandbox":{"filesystem":{"denyRead":"/x"}}`:           "it takes true, or",
		`"sandbox":{"network":{},"network":{}}`:                "given twice",
		`"sandbox":{"network":{"deniedDomains":["http://a"]}}`: "write one such as",
		`"sandbox":true,"denyRead":["/x"]`:                     `only inside "sandbox"`,
		`"filesystem":{"allowRead":["/x"]}`:                    `only inside "sandbox"`,
		`"sandbox":true,"url":"http://h"`:                      "has a URL",
	} {
		t.Run(members, func(t *testing.T) {
			content := withServer(`"command":"c",` + members)
			testkit.Contains(t, policyOf(t, content), "broken: ", cause)
			entry := testkit.Must(config.Read(testkit.Write(t, t.TempDir()+"/c.json", content))).Entries()[0]
			if entry.Sandbox == nil {
				t.Error("the entry does not count as confined, so a project could replace it freely")
			}
		})
	}
}

func TestSandboxPaths(t *testing.T) {
	for path, want := range map[string]string{
		"~":                      `["/home/u"]`,
		"~/a/":                   `["/home/u/a"]`,
		"$HOME/a":                `["/home/u/a"]`,
		"${userHome}/a":          `["/home/u/a"]`,
		"/a/${MY_KEY}":           `["/a/k3y"]`,
		"${EMPTY:-/a}":           `["/a"]`,
		"a":                      `["DIR/a"]`,
		"${workspaceFolder}/a":   `["DIR/a"]`,
		"./a/**":                 `["DIR/a"]`,
		"/**":                    `["/"]`,
		"":                       "which is empty",
		"${EMPTY}/":              "${EMPTY} is empty",
		"${UNSET}/a":             "UNSET is not set",
		"$XDG_DATA_HOME/a":       "not expanded",
		"~other/a":               "not expanded",
		"/a/${config:some.path}": "not expanded",
		"**/.env":                "the kernel takes only paths",
		"~/*.pem":                "the kernel takes only paths",
	} {
		t.Run(path, func(t *testing.T) {
			members := `"command":"c","sandbox":{"filesystem":{"denyRead":["` + path + `"]}}`
			testkit.Contains(t, policyOf(t, withServer(members)), want)
		})
	}
}

func TestASandboxOutsideTheEntries(t *testing.T) {
	const (
		confined = `{"s":{"command":"c","sandboxEnabled":true,"sandbox":{"filesystem":{"denyRead":["/own"]}}}}`
		plain    = `{"s":{"command":"c"}}`
		shared   = `"sandbox":{"filesystem":{"denyRead":["/all"],"allowWrite":["/w"]},"network":{"allowedDomains":["a"]}}`
		merged   = `{"filesystem":{"denyRead":["/own","/all"]}}`
		stray    = "stands outside the servers' entries"
	)
	for name, c := range map[string]struct{ members, want string }{
		"only its denials count": {`"servers":` + confined + "," + shared, merged},
		"in our own dialect":     {`"mcpServers":` + confined + "," + shared, merged},
		"in VS Code's settings":  {`"mcp":{"servers":` + confined + "," + shared + "}", merged},
		"VS Code's other server": {`"servers":` + plain + "," + shared, "null"},
		"a misspelt rule":        {`"servers":` + confined + `,"sandbox":{"filesytem":{}}`, "filesytem"},
		"rules for no server":    {`"mcpServers":` + plain + "," + shared, stray},
		"true":                   {`"mcpServers":` + plain + `,"sandbox":true`, stray},
		"VS Code's switch":       {`"servers":` + plain + `,"sandboxEnabled":true`, stray},
		"misspelt":               {`"servers":` + confined + `,"sanbox":{"network":{}}`, stray},
		"among the servers":      {`"mcpServers":{"s":{"command":"c"},"sandbox":true}`, stray},
		"a server of that name":  {`"mcpServers":{"s":{"command":"c"},"sandbox":{"command":"d"}}`, "null"},
		"false":                  {`"mcpServers":` + plain + `,"sandbox":false`, "null"},
	} {
		t.Run(name, func(t *testing.T) { testkit.Contains(t, policyOf(t, "{"+c.members+"}"), c.want) })
	}
	testkit.Contains(t, summary(t, "c.json", `{"servers":`+confined+","+shared+"}"), "can only deny", "!not known")
}

func TestAHookCannotBeConfined(t *testing.T) {
	testkit.Contains(t, summary(t, "c.json", `{"hooks":[{"command":"c","sandbox":true}]}`), "a hook cannot be confined")
}

func TestImportKeepsASandbox(t *testing.T) {
	project := tempDir(t)
	testkit.Equal(t, os.Symlink(t.TempDir(), project+"/link"), nil)
	from := testkit.Write(t, project+"/.vscode/mcp.json", `{"servers":{
		"a":{"command":"c","sandboxEnabled":true,"sandbox":{"filesystem":{"allowWrite":["out","${workspaceFolder}"]}}},
		"b":{"command":"c","sandboxEnabled":true,"sandbox":{"filesystem":{"allowRead":["link"]}}}
	},"sandbox":{"filesystem":{"denyRead":["~/.ssh","./.env"]}}}`)
	into := config.Find(tempDir(t)+"/c.json", "/", nil, nil)
	plan := testkit.Must(edit.Plan(into, []string{from}, edit.Options{}))
	testkit.Contains(t, plan[1].Skip, "does not stay in")
	testkit.Must(edit.Add(edit.Target{Path: into.File}, plan[0].Entry))

	written := rawjson.Marshal(testkit.Must(config.Read(into.File)).Entries()[0].Sandbox)
	testkit.Equal(t, strings.ReplaceAll(string(written), project, "DIR"),
		`{"filesystem":{"allowWrite":["DIR/out","DIR"],"denyRead":["~/.ssh","DIR/.env"]}}`)
}

func TestTrustFromBeforeSandboxesStartsNoConfinedServer(t *testing.T) {
	dir := tempDir(t)
	content := withServer(`"command":"c","sandbox":{"filesystem":{"allowRead":["~"]}}`)
	source := config.Source{File: dir + "/none.json", Project: testkit.Write(t, dir+"/.mcp.json", content), Dir: dir}
	state := store.Dir(t.TempDir())
	testkit.Equal(t, trust(state, source.Project, []byte(content)), nil)
	cfg := testkit.Must(load(source, state, caller()))
	testkit.Contains(t, fmt.Sprint(cfg.Notices), "is not trusted")
}

func TestTheSchemaKnowsSandboxes(t *testing.T) {
	schema := jsonschema.NewCompiler().MustCompile(filepath.Join(testkit.Root(), "configs", "config.schema.json"))
	for content, valid := range map[string]bool{
		withServer(`"command":"c","sandbox":true`):                                 true,
		withServer(`"command":"c","sandbox":{"network":{"allowedDomains":["a"]}}`): true,
		withServer(`"command":"c","sandbox":{"allowRead":["a"]}`):                  false,
		`{"sandbox":{"filesystem":{"denyRead":["a"]}}}`:                            true,
		`{"sandbox":{"filesystem":{"allowRead":["a"]}}}`:                           false,
	} {
		t.Run(content, func(t *testing.T) {
			testkit.Equal(t, schema.Validate(testkit.Decode[any](t, content)) == nil, valid)
		})
	}
}
