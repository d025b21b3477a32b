package test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// These servers keep notes beside their code. Their tool adds one, and gives the version, the parent process and all notes.
const (
	nodeKeeper = `#!/usr/bin/env node
const fs = require("fs"), version = require("./version.js"), file = __dirname + "/notes.txt";
const results = {
  initialize: () => ({protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "k", version}}),
  "tools/list": () => ({tools: [{name: "note", description: "As of " + version, inputSchema: {type: "object"}}]}),
  "tools/call": ({arguments: {text = ""}}) => {
    if (text) fs.appendFileSync(file, text);
    const notes = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
    return {content: [{type: "text", text: [version, process.ppid, notes].join(" ")}]};
  },
};
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, method, params} = JSON.parse(line);
  const answer = results[method] ? {result: results[method](params)} : {error: {code: -32601, message: "no"}};
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...answer}));
});
`
	pythonKeeper = `import json, os, pathlib, sys
from .version import version
file = pathlib.Path(__file__).parent / "notes.txt"

def note(text=""):
    notes = (file.read_text() if file.exists() else "") + text
    if text:
        file.write_text(notes)
    return {"content": [{"type": "text", "text": f"{version} {os.getppid()} {notes}"}]}

results = {
    "initialize": lambda _: {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "k", "version": version}},
    "tools/list": lambda _: {"tools": [{"name": "note", "description": "As of " + version, "inputSchema": {"type": "object"}}]},
    "tools/call": lambda params: note(**params["arguments"]),
}

def main():
    for request in map(json.loads, sys.stdin):
        handle = results.get(request["method"])
        answer = {"result": handle(request.get("params"))} if handle else {"error": {"code": -32601, "message": "no"}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
`
)

// A packageRegistry serves the package keeper to npm and to uv.
type packageRegistry struct {
	*httptest.Server
	mu                 sync.Mutex
	versions           []string
	requests, archives int
	// extra are further files of the npm package. stall, if set, holds an archive back until it is closed.
	extra map[string]string
	stall chan struct{}
}

func newPackageRegistry(t *testing.T, versions ...string) *packageRegistry {
	r := &packageRegistry{versions: versions}
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	return r
}

// serveNPM makes it the user's npm registry.
func (r *packageRegistry) serveNPM(u *user) {
	testkit.Write(u.t, u.home+"/.npmrc", "update-notifier=false\naudit=false\nregistry="+r.URL+"\n")
}

func (r *packageRegistry) change(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *packageRegistry) publish(version string) {
	r.change(func() { r.versions = append(r.versions, version) })
}

func (r *packageRegistry) counts() (requests, archives int) {
	r.change(func() { requests, archives = r.requests, r.archives })
	return requests, archives
}

func (r *packageRegistry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	name := path.Base(request.URL.Path)
	isArchive := strings.HasPrefix(name, "keeper-")
	var versions []string
	var stall chan struct{}
	r.change(func() {
		versions, stall = r.versions, r.stall
		r.requests++
		if isArchive {
			r.archives++
		}
	})
	w.Header().Set("Cache-Control", "no-cache")
	if isArchive && stall != nil {
		<-stall
	}
	switch {
	case strings.HasSuffix(name, ".tgz"):
		_, _ = w.Write(r.tarball(strings.TrimSuffix(strings.TrimPrefix(name, "keeper-"), ".tgz")))
	case strings.HasSuffix(name, ".whl"):
		_, _ = w.Write(wheel(strings.Split(name, "-")[1]))
	case request.URL.Path == "/simple/keeper/":
		w.Header().Set("Content-Type", "text/html")
		for _, version := range versions {
			fmt.Fprintf(w, `<a href="/keeper-%s-py3-none-any.whl">keeper-%[1]s-py3-none-any.whl</a>`, version)
		}
	case request.URL.Path == "/keeper":
		all := object{}
		for _, version := range versions {
			all[version] = set(keeperManifest(version), "dist", object{"tarball": r.URL + "/keeper-" + version + ".tgz"})
		}
		_, _ = io.WriteString(w, encode(object{"name": "keeper", "dist-tags": object{"latest": versions[len(versions)-1]}, "versions": all}))
	default:
		http.NotFound(w, request)
	}
}

func keeperManifest(version string) object {
	return object{"name": "keeper", "version": version, "bin": object{"keep": "main.js"},
		"scripts": object{"postinstall": `env >"$HOME/seen-by-install"`}}
}

func (r *packageRegistry) tarball(version string) []byte {
	files := map[string]string{
		"package.json": encode(keeperManifest(version)),
		"main.js":      nodeKeeper,
		"version.js":   "module.exports = " + encode(version),
	}
	maps.Copy(files, r.extra)
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for name, text := range files {
		_ = archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o755, Size: int64(len(text))})
		testkit.Must(io.WriteString(archive, text))
	}
	_, _ = archive.Close(), zipped.Close()
	return packed.Bytes()
}

func wheel(version string) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	info := "keeper-" + version + ".dist-info/"
	files := map[string]string{
		"keeper/__init__.py":      pythonKeeper,
		"keeper/version.py":       "version = " + encode(version),
		info + "METADATA":         "Metadata-Version: 2.1\nName: keeper\nVersion: " + version + "\n",
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": "[console_scripts]\nkeeper = keeper:main\n",
		info + "RECORD":           "",
	}
	files[info+"RECORD"] = strings.Join(slices.Sorted(maps.Keys(files)), ",,\n") + ",,\n"
	for _, name := range slices.Sorted(maps.Keys(files)) {
		testkit.Must(io.WriteString(testkit.Must(archive.Create(name)), files[name]))
	}
	_ = archive.Close()
	return packed.Bytes()
}
