package test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const module = "github.com/mcpbridge/mcpbridge/"

// leaves may be imported by any package but registry, and import only each other.
const leaves = `internal/advice internal/buildinfo internal/grep internal/httpstatus
	internal/panics internal/proc internal/rawjson
	internal/safetext internal/script internal/shape internal/spelling internal/stamp internal/webproxy internal/wire
	internal/columns internal/markdown internal/sandbox internal/glob internal/textblock internal/lists
	internal/launcher internal/environ internal/bounded internal/links internal/install`

// mayImport has, for every other package, what it may import of ours. docs/architecture.md gives the reasons.
var mayImport = map[string]string{
	// These know nothing of Claude.
	"registry":        "",
	"mcpclient/oauth": "",
	"mcpclient": `mcpclient/oauth mcpclient/internal/failure mcpclient/internal/listcache mcpclient/internal/mask
		mcpclient/internal/session mcpclient/internal/turns mcpclient/internal/web`,

	"mcpclient/internal/failure":   "mcpclient/oauth",
	"mcpclient/internal/mask":      "",
	"mcpclient/internal/turns":     "",
	"mcpclient/internal/web":       "mcpclient/oauth mcpclient/internal/failure mcpclient/internal/mask",
	"mcpclient/internal/session":   "mcpclient/internal/failure mcpclient/internal/mask mcpclient/internal/web",
	"mcpclient/internal/listcache": "mcpclient/internal/mask mcpclient/internal/session",

	"bridge/tool":        "",
	"internal/work":      "bridge/tool",
	"internal/policy":    "bridge/tool registry",
	"internal/gate":      "bridge/tool internal/policy internal/work registry",
	"internal/hookrpc":   "",
	"internal/hooks":     "bridge/tool internal/hookrpc",
	"internal/rpc":       "",
	"internal/workspace": "",
	"hook":               "internal/hookrpc",
	"hook/redact":        "hook",

	// These know nothing of connections.
	"bridge/claude":       "",
	"bridge/cloud":        "bridge/claude",
	"bridge/translate":    "",
	"internal/definition": "bridge/translate internal/gate",
	"internal/builtin":    "bridge/tool bridge/translate internal/definition internal/gate registry",
	"bridge/agent":        "bridge/claude bridge/tool bridge/translate",
	"internal/agent":      "bridge/agent bridge/claude bridge/tool bridge/translate internal/builtin internal/definition internal/gate",

	// These put the two together.
	"internal/router":         "bridge/tool internal/agent internal/gate internal/hooks internal/policy internal/work mcpclient",
	"internal/store":          "bridge/agent bridge/claude bridge/tool internal/agent mcpclient mcpclient/oauth",
	"internal/secret":         "bridge/claude bridge/cloud internal/store",
	"internal/config/foreign": "",
	"internal/config": `bridge/agent bridge/claude bridge/cloud bridge/tool internal/agent internal/config/foreign
		internal/gate internal/hooks internal/policy internal/router internal/secret internal/store
		internal/workspace mcpclient mcpclient/oauth`,
	"internal/config/edit":    "bridge/tool internal/config internal/config/foreign internal/store",
	"internal/config/clients": "bridge/tool internal/config internal/config/edit internal/config/foreign internal/store",
	"internal/market":         "internal/config",
	"internal/upgrade":        "internal/config internal/store mcpclient",
	"bridge": `bridge/agent bridge/claude bridge/tool internal/agent internal/config internal/gate internal/hooks
		internal/router internal/store internal/upgrade mcpclient mcpclient/oauth`,

	// These are the ways in. None of them goes through the library's front door.
	"internal/socket":  "bridge/tool internal/config internal/store",
	"internal/doctor":  "bridge/agent bridge/tool internal/gate internal/router mcpclient",
	"internal/httpapi": "bridge/claude bridge/tool internal/messages",
	"internal/messages": `bridge/agent bridge/claude bridge/tool bridge/translate internal/agent internal/builtin
		internal/gate internal/router registry`,
	"internal/mcpserver": `bridge/tool bridge/translate internal/builtin internal/definition internal/gate
		internal/router internal/rpc mcpclient registry`,
	"internal/mcplink": "internal/control internal/mcpserver internal/rpc",
	"internal/control": `bridge/agent bridge/claude bridge/cloud bridge/tool bridge/translate internal/agent
		internal/config internal/definition internal/doctor internal/gate internal/mcpserver
		internal/policy internal/router internal/rpc internal/secret internal/socket internal/store
		internal/work mcpclient`,
	"internal/daemon": `bridge/claude bridge/tool internal/agent internal/config internal/control internal/doctor
		internal/gate internal/httpapi internal/mcpserver internal/messages internal/router
		internal/secret internal/socket internal/store internal/upgrade internal/work mcpclient`,
	"internal/terminal": "bridge/agent bridge/tool internal/control internal/preview",
	"internal/preview":  "",
	"internal/cli": `bridge/claude bridge/tool bridge/translate hook hook/redact internal/builtin internal/cli/chat
		internal/cli/kit internal/cli/setup internal/config internal/config/clients internal/control
		internal/daemon internal/definition internal/doctor internal/mcplink internal/router
		internal/secret internal/socket internal/store internal/terminal internal/work mcpclient registry`,
	"internal/cli/kit": `bridge/cloud bridge/tool internal/config internal/config/clients internal/control
		internal/daemon internal/policy internal/rpc internal/socket internal/store internal/terminal`,
	"internal/cli/chat": `bridge/agent bridge/claude bridge/tool bridge/translate internal/agent internal/builtin
		internal/cli/kit internal/config internal/control internal/store internal/terminal`,
	"internal/cli/setup": `bridge/tool internal/cli/kit internal/config internal/config/clients internal/config/edit
		internal/config/foreign internal/control internal/doctor internal/market internal/router
		internal/secret internal/socket internal/store internal/terminal internal/upgrade mcpclient`,
	"cmd/mcpbridge": "internal/cli",

	// This serves tests and benchmarks.
	"internal/agentkit": "internal/testkit",
}

// standsAlone reports whether a package may import nothing of ours, not even a leaf.
func standsAlone(name string) bool {
	return slices.Contains([]string{"registry", "internal/standin", "internal/fakemcp", "internal/testkit", "test"}, name)
}

func TestImportDirections(t *testing.T) {
	t.Parallel()
	out, err := tool(testkit.Root(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	testkit.Equal(t, err, nil)
	for text := range strings.Lines(out) {
		words := strings.Fields(text)
		if from, ours := strings.CutPrefix(words[0], module); ours {
			checkImports(t, from, words[1:])
		}
	}
}

func checkImports(t *testing.T, from string, imports []string) {
	listed, known := mayImport[from]
	allowed := strings.Fields(listed + " " + leaves)
	switch {
	case standsAlone(from):
		allowed = nil
	case strings.HasPrefix(from, "examples/"):
		allowed = []string{"hook"}
	case !known && !slices.Contains(allowed, from):
		t.Errorf("%s has no place in the import test; give it one, and in docs/architecture.md", from)
	}
	for _, path := range imports {
		to, ours := strings.CutPrefix(path, module)
		switch {
		case ours && !slices.Contains(allowed, to):
			t.Errorf("%s may not import %s; see docs/architecture.md", from, to)
		case from == "registry" && slices.Contains([]string{"os", "net", "net/http"}, path):
			t.Errorf("registry does no I/O, so it may not import %s", path)
		case path == "github.com/sourcegraph/jsonrpc2" && from != "internal/rpc":
			t.Errorf("%s imports jsonrpc2; what is done to that belongs in internal/rpc", from)
		}
	}
}

func TestExamplesImportNothingInternal(t *testing.T) {
	t.Parallel()
	testkit.Contains(t, testkit.Read(testkit.Root()+"/bridge/example_test.go"), "func Example", "!/internal/")
}
