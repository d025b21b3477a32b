package bridge_test

import (
	"fmt"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/sandbox"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func TestASandboxKeepsTheUsersConfigAndStateShut(t *testing.T) {
	testkit.Needs(t, sandbox.Probe().Unusable)
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"} {
		t.Setenv(name, "")
	}
	note := testkit.Write(t, home+"/note", "a note")
	config := testkit.Write(t, home+"/.config/mcpbridge/config.json", "SECRET")
	state := testkit.Write(t, home+"/.local/state/mcpbridge/stored", "SECRET")

	server := bridge.Server{Config: mcpclient.Config{Name: "s"}}
	server.Command, server.Args = fakemcp.Command("-reach")
	server.Sandbox = &mcpclient.Sandbox{Filesystem: mcpclient.SandboxFilesystem{AllowRead: []string{home}}}
	r := testkit.Must(bridge.Open(bridge.Config{Servers: []bridge.Server{server}}, bridge.Options{}))
	defer r.Close()
	read := func(path string) []byte {
		arguments := fmt.Appendf(nil, `{"how":"read","tag":%q}`, path)
		return testkit.Must(r.Call(t.Context(), new(bridge.Caller), "s__reach", arguments))
	}
	testkit.Contains(t, read(note), "a note")
	testkit.Contains(t, read(config), "isError", "!SECRET")
	testkit.Contains(t, read(state), "isError", "!SECRET")
}
