package test

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// pack has the real mcpb make a bundle of the folder "source" in the home, and returns its path.
func (u *user) pack(server, options object) string {
	u.t.Helper()
	testkit.Write(u.t, u.home+"/source/manifest.json", encode(object{
		"manifest_version": "0.4", "name": "notes", "version": "1.0.0", "description": "Notes",
		"author": object{"name": "Example"}, "server": server, "user_config": options,
	}))
	u.spawn(npm(u.t, "mcpb"), "pack", u.home+"/source", u.home+"/notes.mcpb").exits(0)
	return u.home + "/notes.mcpb"
}

func bundleOption(kind string, keys object) object {
	return set(set(set(keys, "type", kind), "title", "A title"), "description", "A description")
}

func (u *user) unpacked() []string {
	return testkit.Must(filepath.Glob(u.home + "/.local/share/mcpbridge-bundles/*"))
}

func TestAddFromABundle(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.script("source/server/run", `export WORDS="$*"`+"\n"+u.execFake())
	bundle := u.pack(object{"type": "binary", "entry_point": "server/run", "mcp_config": object{
		"command": "server/run.exe",
		"args":    []string{"${user_config.folders}", "--limit=${user_config.limit}", "${user_config.notes}", "${MY_KEY}"},
		"env":     object{"KEY": "${user_config.login}", "UNSET": "${user_config.color}"},
		"platform_overrides": object{
			runtime.GOOS: object{"command": "${__dirname}${/}server/run", "env": object{"SYSTEM": "this"}},
			"win32":      object{"command": "other"},
		},
	}}, object{
		"folders": bundleOption("directory", object{"multiple": true, "required": true}),
		"login":   bundleOption("string", object{"sensitive": true, "required": true}),
		"limit":   bundleOption("number", object{"default": 10}),
		"notes":   bundleOption("file", object{"multiple": true, "default": []string{"${HOME}/a", "${DOCUMENTS}/b"}}),
		"color":   bundleOption("string", object{}),
	})
	u.start("add", "n", "--from", bundle).exits(2, "--env FOLDERS=… --env LOGIN=…")
	testkit.Equal(t, len(u.unpacked()), 0)

	u.start("add", "n", "--from", bundle, "-e", "folders=x", "folders=/y", "login=hush").exits(0, "It starts", "COLOR")
	testkit.Equal(t, os.Remove(bundle), nil)
	words := fmt.Sprintf("WORDS=%s/x /y --limit=10 %s/a %[2]s/Documents/b ${MY_KEY}\n", u.dir, u.home)
	testkit.Contains(t, u.with("MY_KEY=private").ok("call", "n__env"), words, "KEY=hush", "SYSTEM=this", "!UNSET")
	testkit.Contains(t, testkit.Read(u.config), "${N_LOGIN}", "!hush")
}

func TestAddFromAUVBundle(t *testing.T) {
	t.Parallel()
	need(t, "uv", "python3")
	u := newUser(t)
	testkit.Write(t, u.home+"/source/pyproject.toml", "[project]\nname = 'notes'\nversion = '1.0.0'\n")
	testkit.Write(t, u.home+"/source/main.py", fmt.Sprintf("import os\nos.execlp('sh', 'sh', '-c', %q)\n", u.execFake()))
	bundle := u.pack(object{"type": "uv", "entry_point": "main.py", "mcp_config": object{
		"command": "uv", "args": []string{"run", "--offline", "--directory", "${__dirname}", "main.py"},
	}}, object{})
	u.ok("add", "n", "--from", bundle)
	testkit.Contains(t, u.ok("call", "n__env"), "VIRTUAL_ENV="+u.unpacked()[0])
}

func TestABundlesDigestIsChecked(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.script("source/run", u.execFake())
	bundle := u.pack(object{"type": "binary", "entry_point": "run", "mcp_config": object{"command": "./run"}}, object{})
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, bundle) }))
	defer files.Close()
	listed := func(name, content string) object {
		digest := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
		return published(name, object{"registryType": "mcpb", "identifier": files.URL, "fileSha256": digest})
	}
	u.configure(object{}, object{"registry": serveRegistry(t, listed("good", testkit.Read(bundle)), listed("bad", "other"))})
	u.start("add", "n", "--from", "com.example/bad").exits(2, "digest")
	testkit.Equal(t, len(u.unpacked()), 0)
	u.start("add", "n", "--from", "com.example/good").exits(0, "It starts")

	data := testkit.Write(t, u.unpacked()[0]+"/data", "kept")
	u.ok("remove", "n")
	u.start("add", "n", "--from", bundle).exits(0, "It starts")
	testkit.Equal(t, testkit.Read(data), "kept")
}

// mcpb makes no such bundles, so these are zipped here.
func TestUnsoundBundlesAreRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	type member struct {
		name, content string
		mode          fs.FileMode
	}
	add := func(claimed uint64, members ...member) *process {
		file := testkit.Must(os.Create(u.home + "/b.mcpb"))
		archive := zip.NewWriter(file)
		for _, m := range append(members, member{"manifest.json", `{"server":{"type":"uv","entry_point":"m.py"}}`, 0}) {
			header := &zip.FileHeader{Name: m.name}
			header.SetMode(m.mode | 0o600)
			testkit.Must(testkit.Must(archive.CreateHeader(header)).Write([]byte(m.content)))
		}
		testkit.Must(archive.CreateRaw(&zip.FileHeader{Name: "large", UncompressedSize64: claimed}))
		testkit.Equal(t, archive.Close(), nil)
		testkit.Equal(t, file.Close(), nil)
		return u.start("add", "n", "--no-check", "--from", file.Name())
	}
	add(0, member{"../out", "", 0}).exits(2, "leaves its folder")
	add(0, member{u.home + "/out", "", 0}).exits(2, "leaves its folder")
	add(0, member{"link", u.home, fs.ModeSymlink}).exits(2, "leaves its folder")
	add(0, member{"here", ".", fs.ModeSymlink}, member{"up", "here/..", fs.ModeSymlink}).exits(2, "leaves its folder")
	add(0, member{"link", u.home, fs.ModeSymlink}, member{"link/out", "", 0}).exits(2, "cannot unpack")
	add(1<<40).exits(2, "too large")
	testkit.Equal(t, len(u.unpacked()), 0)
	_, err := os.Stat(u.home + "/out")
	testkit.Fails(t, err, "no such file")

	add(0, member{"link", "manifest.json", fs.ModeSymlink}).exits(0, "uv run --directory "+u.home)
}
