//go:build agents

package agents

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/agentkit"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// obey makes the calls that the prompt lists as tool_use blocks, and then repeats their results.
func obey(request *standin.Request) standin.Turn {
	var uses []standin.Part
	if json.Unmarshal([]byte(request.Last().String()), &uses) == nil {
		var turn standin.Turn
		for _, use := range uses {
			turn.Blocks = append(turn.Blocks, standin.Block{Name: use.Name, Input: string(use.Input)})
		}
		return turn
	}
	var text strings.Builder
	for _, result := range request.Last() {
		if result.IsError {
			text.WriteString("error: ")
		}
		text.WriteString(result.Content.String() + "\n")
	}
	return standin.Say(text.String())
}

// newProgrammer has installed a package in the project shop, and has only that, Node and a shell's tools on PATH.
func newProgrammer(t *testing.T, install func(dir string) error, bin string) *user {
	u := newUser(t)
	if err := install(u.path("shop")); err != nil {
		t.Fatal(err)
	}
	for _, program := range []string{"node", "sh"} {
		testkit.Equal(t, os.Symlink(testkit.Must(exec.LookPath(program)), u.path("run/"+program)), nil)
	}
	api := standin.Start(obey)
	t.Cleanup(func() {
		api.Close()
		// The SDKs' runners ask for a thread, and go on without one.
		refusals := slices.DeleteFunc(api.Refusals(), func(why string) bool { return strings.HasPrefix(why, "thread:") })
		testkit.Equal(t, strings.Join(refusals, "\n"), "")
	})
	u.env = append(u.env, "PATH="+u.path(bin)+":"+u.path("run"), "ANTHROPIC_API_KEY="+standin.Key, "ANTHROPIC_BASE_URL="+api.URL)

	turn := u.run("shop", nil, u.path(bin+"/mcpbridge"), "--dir", testkit.Root(), "exec", testkit.Root()+"/examples/turn.json")
	testkit.Contains(t, turn, "MIT License", "!is_error")

	u.write(".config/mcpbridge/config.json", encode(object{
		"mcpServers": object{
			"files": object{"command": testkit.Root() + "/test/npm/node_modules/.bin/mcp-server-filesystem", "args": []string{"."}},
			"helper": object{
				"command": inVenv("python", "python"),
				"args":    []string{testkit.Root() + "/test/agents/python/server.py"},
				"env":     object{"JOURNAL": "${JOURNAL:-/dev/null}"},
			},
		},
		"profiles": object{"reader": object{"permissions": object{"deny": []string{"helper__note"}}}},
		"limits":   object{"messageBytes": 1_000_000},
	}))
	return u
}

// runExamples copies a folder of examples into shop, and has each write a file through the real filesystem server.
func (u *user) runExamples(folder, interpreter string) (files []string) {
	for _, source := range testkit.Must(filepath.Glob(testkit.Root() + "/examples/" + folder + "/*")) {
		name := filepath.Base(source)
		u.write("shop/"+name, testkit.Read(source))
		prompt := encode([]object{
			{"type": "tool_use", "name": "files__write_file", "input": object{"path": name + ".txt", "content": "written"}},
			{"type": "tool_use", "name": "files__read_text_file", "input": object{"path": name + ".txt"}},
			{"type": "tool_use", "name": "files__create_directory", "input": object{"path": "forbidden"}},
		})
		testkit.Contains(u.t, u.run("shop", nil, interpreter, name, prompt), "Successfully wrote", "\nwritten\n", "not run")
		testkit.Equal(u.t, testkit.Read(u.path("shop/"+name+".txt")), "written")
		files = append(files, name)
	}
	testkit.Equal(u.t, len(files), 2)
	return files
}

func TestThePythonPackage(t *testing.T) {
	u := newProgrammer(t, agentkit.InstallWheel, "shop/bin")
	python := u.path("shop/bin/python")
	examples := u.runExamples("python", python)
	u.run("shop", nil, slices.Concat([]string{"mypy", "--strict", "--python-executable", python}, examples)...)
	report := u.run("shop", nil, python, "-B", "-W", "error::ResourceWarning", testkit.Root()+"/packaging/python/test/test_bridge.py")
	testkit.Contains(t, report, "\nOK\n", "!Ran 0 tests", "!Traceback", "!ResourceWarning")
}

func TestTheNpmPackage(t *testing.T) {
	u := newProgrammer(t, agentkit.InstallTarball, "shop/node_modules/.bin")
	examples := u.runExamples("typescript", "node")
	compiler := []string{testkit.Root() + "/test/npm/node_modules/.bin/tsc", "--noEmit", "--strict", "--module", "nodenext", "--types", "node"}
	u.run("shop", nil, slices.Concat(compiler, examples)...)
	u.write("shop/bridge.test.mjs", testkit.Read(testkit.Root()+"/packaging/npm/test/bridge.test.mjs"))
	testkit.Contains(t, u.run("shop", nil, "node", "--test", "--test-reporter=tap", "bridge.test.mjs"), "# fail 0", "!# pass 0")
}
