//go:build linux

package test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// These servers have one tool, peek, which reads a file.
const (
	nodePeeker = `#!/usr/bin/env node
const fs = require("fs");
const results = {
  initialize: () => ({protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "p", version: "1"}}),
  "tools/list": () => ({tools: [{name: "peek", inputSchema: {type: "object"}}]}),
  "tools/call": (params) => ({content: [{type: "text", text: fs.readFileSync(params.arguments.path, "utf8")}]}),
};
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, method, params} = JSON.parse(line);
  if (id === undefined) return;
  try {
    console.log(JSON.stringify({jsonrpc: "2.0", id, result: results[method](params)}));
  } catch (error) {
    console.log(JSON.stringify({jsonrpc: "2.0", id, error: {code: -32601, message: error.message}}));
  }
});
`
	pythonPeeker = `import json, sys

def result(method: str, params: dict) -> dict:
    if method == "initialize":
        info = {"name": "p", "version": "1"}
        return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        return {"tools": [{"name": "peek", "inputSchema": {"type": "object"}}]}
    return {"content": [{"type": "text", "text": open(params["arguments"]["path"]).read()}]}

for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        try:
            answer = {"result": result(request["method"], request.get("params", {}))}
        except Exception as error:
            answer = {"error": {"code": -32601, "message": str(error)}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
`
)

// runsAndKeepsOut wants a peeker to run with no rules for files, and to read none of the secrets.
func (c confiner) runsAndKeepsOut(entry object, secrets ...string) {
	c.t.Helper()
	c.servers(object{"p": entry})
	peek := func(path string) *process { return c.start("call", "p__peek", encode(object{"path": path})) }
	peek("/etc/passwd").exits(0, "root:")
	for _, name := range append(secrets, ".ssh/id") {
		peek(c.file(name, "SECRET")).exits(1, "!SECRET", "it runs in a sandbox")
	}
}

func confined(command string, args ...string) object {
	return object{"command": command, "args": append([]string{}, args...), "env": nodeEnv, "sandbox": true}
}

func TestSandboxFindsNodeUnderAVersionManager(t *testing.T) {
	onEveryMachine(t, func(_ *testing.T, c confiner) {
		c = c.withNode()
		prefix := c.home + "/.nvm/versions/node/v24"
		c.sh(`mkdir -p "$1/bin"; cp "$2/bin/node" "$1/bin"; ln -s "$2/lib" "$1/lib"`, prefix, openNode())
		c.user = c.with("PATH=" + prefix + "/bin:/usr/bin:/bin")
		c.runsAndKeepsOut(confined("node", c.file("scripts/lone.js", nodePeeker)), "scripts/.env", "scripts/b.js", ".nvm/x")
		c.runsAndKeepsOut(confined("node", c.file("at-home.js", nodePeeker)), "diary")
	})
}

func TestSandboxFindsPython(t *testing.T) {
	const python = "/usr/bin/python3"
	onEveryMachine(t, func(t *testing.T, c confiner) {
		need(t, python)
		c.sh(python + " -m venv --without-pip project/.venv")
		packages := testkit.Must(filepath.Glob(c.home + "/project/.venv/lib/*/site-packages"))[0]
		c.file(strings.TrimPrefix(packages, c.home)+"/peeker.py", pythonPeeker)
		c.runsAndKeepsOut(confined(c.home+"/project/.venv/bin/python", "-m", "peeker"), "project/.env")

		// A shim runs its manager, which runs the version that a file names.
		c.file(".pyenv/shims/python", "#!/usr/bin/env sh\nexec "+c.home+`/.pyenv/libexec/pyenv "$@"`)
		c.file(".pyenv/libexec/pyenv", "#!/bin/sh\n"+`exec "$HOME/.pyenv/versions/$(cat ~/.pyenv/version)/bin/python" "$@"`)
		c.file(".pyenv/version", "3")
		c.sh(`cd .pyenv; chmod +x shims/* libexec/*; mkdir -p versions/3/bin; cp "$1" versions/3/bin/python`, python)
		c.user = c.with("PATH=" + c.home + "/.pyenv/shims:/usr/bin:/bin")
		c.ok("stop", "--all")
		c.runsAndKeepsOut(confined("python", c.file("scripts/lone.py", pythonPeeker)), "scripts/.env")
	})
}

func TestSandboxFindsABinaryInTheHomeFolder(t *testing.T) {
	onEveryMachine(t, func(_ *testing.T, c confiner) {
		c.sh(`cp "$1" server`, openFake())
		c.servers(object{"s": set(reacher(true), "command", c.home+"/server")})
		c.can("write", "$TMPDIR/x")
		c.cannot("read", c.file("diary", "SECRET"))
		c.cannot("write", "~/server")
	})
}

func TestSandboxLetsAFirstNpxFetchItsPackage(t *testing.T) {
	onEveryMachine(t, func(t *testing.T, c confiner) {
		c = c.withNode()
		manifest := object{"name": "peeker", "version": "1.0.0", "bin": object{"peeker": "main.js"}}
		c.file("package/package.json", encode(manifest))
		c.file("package/main.js", nodePeeker)
		c.sh("tar czf peeker.tgz package")
		registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/peeker.tgz":
				http.ServeFile(w, r, c.home+"/peeker.tgz")
			case "/peeker":
				version := object{"name": "peeker", "version": "1.0.0", "bin": manifest["bin"],
					"dist": object{"tarball": "http://" + r.Host + "/peeker.tgz"}}
				_, _ = io.WriteString(w, encode(object{
					"name": "peeker", "dist-tags": object{"latest": "1.0.0"}, "versions": object{"1.0.0": version},
				}))
			default:
				http.NotFound(w, r)
			}
		}))
		defer registry.Close()
		address := registry.Listener.Addr().String()
		c.file(".npmrc", "registry="+registry.URL+"\n")
		entry := set(confined("npx", "-y", "peeker"), "sandbox", hosts(address))
		if !c.namespaces {
			c.servers(object{"s": entry})
			c.refuses("allowedDomains cannot be enforced")
			return
		}
		c.runsAndKeepsOut(entry, ".npmrc")
		fetched := testkit.Must(filepath.Glob(c.home + "/.local/state/mcpbridge/homes/v1/*/*/.npm/_npx/*/*/peeker"))
		testkit.Equal(t, len(fetched), 1)
		if _, err := os.Stat(c.home + "/.npm"); err == nil {
			t.Error("npx used the user's cache")
		}
	})
}

func TestANodeBundleRunsConfined(t *testing.T) {
	t.Parallel()
	packer := newUser(t)
	testkit.Write(t, packer.home+"/source/server/index.js", nodePeeker)
	bundle := packer.pack(object{"type": "node", "entry_point": "server/index.js", "mcp_config": object{
		"command": "node", "args": []string{"${__dirname}/server/index.js"}, "env": nodeEnv,
	}}, object{})
	c := newConfiner(t, thisKernel).withNode()
	c.start("add", "p", "--sandbox", "--from", openCopy("bundle", bundle)+"/notes.mcpb").exits(0, "It starts")
	c.start("call", "p__peek", "path=manifest.json").exits(0, "entry_point")
	c.start("call", "p__peek", "path="+c.home+"/.ssh/id").exits(1, "!SECRET")

	testkit.Write(t, packer.home+"/source/news.txt", "a later version")
	packer.spawn(npm(t, "mcpb"), "pack", packer.home+"/source", bundle).exits(0)
	c.ok("remove", "p")
	c.ok("add", "p", "--sandbox", "--from", openCopy("later-bundle", bundle)+"/notes.mcpb")
	c.start("call", "p__peek", "path=news.txt").exits(0, "a later version", "!empty home")
	testkit.Equal(t, len(testkit.Must(filepath.Glob(c.home+"/.local/state/mcpbridge/homes/v1/*/*"))), 1)
}
