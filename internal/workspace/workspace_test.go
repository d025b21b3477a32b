package workspace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/internal/workspace"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func TestWorkspaceIsConfined(t *testing.T) {
	outer := t.TempDir()
	dir := filepath.Join(outer, "project")
	for name, content := range map[string]string{"../outside": "SECRET", ".env": "SECRET", ".git/config": "SECRET", "docs/a.txt": "one\ntwo\nthree\n", "bin": "\x00\x01"} {
		testkit.Write(t, filepath.Join(dir, name), content)
	}
	for link, target := range map[string]string{"env": ".env", "git": ".git", "up": "..", "abs": filepath.Join(outer, "outside"), "a": "docs/a.txt"} {
		testkit.Equal(t, os.Symlink(target, filepath.Join(dir, link)), nil)
	}
	testkit.Equal(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600), nil)
	router := testkit.Must(bridge.Open(bridge.Config{Servers: []bridge.Server{{Config: mcpclient.Config{Name: "w", Serve: workspace.Server(dir)}}}}, bridge.Options{}))
	defer router.Close()
	call := func(tool, format string, args ...any) []byte {
		return testkit.Must(router.Call(t.Context(), new(bridge.Caller), "w__"+tool, fmt.Appendf(nil, format, args...)))
	}
	for _, path := range []string{".env", "env", "git/config", "../outside", "up/outside", "abs", "docs/../.env", outer + "/outside", "pipe", "bin", "git"} {
		testkit.Contains(t, call("read", `{"path":%q}`, path), `"isError":true`, "!SECRET")
		testkit.Contains(t, call("list", `{"path":%q}`, path), `"isError":true`, "!config\\n")
	}
	testkit.Contains(t, call("list", `{}`), `docs/`, `a (14 bytes)`, "!env", "!git", "!abs")
	testkit.Contains(t, call("read", `{"path":%q,"line":2,"lines":1}`, dir+"/a"), `"two\n"`)
	for _, bad := range []string{`"lines":"n/a"`, `"line":-2`, `"line":1.5`, `"offset":2`} {
		testkit.Contains(t, call("read", `{"path":"a",%s}`, bad), `"isError":true`, "bad arguments", "!three", "!uint32")
	}
	testkit.Contains(t, call("list", `{"pattern":"*.md"}`), `"isError":true`, "unknown key", "!docs/")
	testkit.Contains(t, call("search", `{"pattern":"t","lines":1}`), `"isError":true`, "unknown key", "!three")
	testkit.Contains(t, call("list", `{"path":7}`), `"isError":true`, "must be a string")
	testkit.Contains(t, call("read", `{"path":"a","line":3.0,"lines":null}`), `"three\n"`)
	testkit.Contains(t, call("search", `{"pattern":"SECRET|^t"}`), `docs/a.txt:2: two\ndocs/a.txt:3: three`, "!SECRET")
}
