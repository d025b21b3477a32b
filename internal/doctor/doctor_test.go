package doctor_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/doctor"
	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func TestMain(m *testing.M) {
	fakemcp.Main()
	os.Exit(m.Run())
}

// examine returns a line for each finding.
func examine(t *testing.T, cfg router.Config) string {
	r := router.New(mcpclient.NewPool(mcpclient.Options{}), router.Options{})
	defer r.Close()
	testkit.Equal(t, r.Apply(cfg), nil)
	var lines strings.Builder
	for _, f := range testkit.Must(doctor.Examine(t.Context(), r, new(tool.Caller))) {
		fmt.Fprintf(&lines, "%s: %s: %v %s; %s\n", f.Level, f.Subject, f.Tools, f.Message, f.Fix)
	}
	return lines.String()
}

func TestWeakDefinitions(t *testing.T) {
	listing := testkit.Write(t, t.TempDir()+"/tools.json", `{"tools": [
		{"name": "sound", "description": "Looks a word up.", "inputSchema": {"type": "object"}},
		{"name": "terse", "description": "Does it.", "inputSchema": {"type": "object"}},
		{"name": "lax", "description": "Looks a word up.",
			"inputSchema": {"type": "object", "properties": {"word": {"type": "string"}}}},
		{"name": "huge", "description": "`+strings.Repeat("word ", 1500)+`", "inputSchema": {"type": "object"}},
		{"description": "It has no name."}]}`)
	server := mcpclient.Config{Name: "a"}
	server.Command, server.Args = fakemcp.Command("-listing", listing)
	testkit.Contains(t, examine(t, router.Config{Servers: []router.Server{{Config: server}}}),
		"ok: server a: [] 4 tools, over stdio",
		"warning: server a: [a__terse] thin description",
		`info: server a: [a__lax] arguments, but no "required" list`,
		"warning: server a: [a__huge] the definition costs over",
		"it has no name",
		"no tool has a read-only hint",
		"!a__sound")
}

func TestABrokenEntryAndARuleThatMatchesNothing(t *testing.T) {
	broken := mcpclient.Config{Name: "a", Broken: errors.New("${TOKEN} has no value")}
	cfg := router.Config{
		Servers:     []router.Server{{Config: broken}},
		Permissions: tool.Permissions{Deny: []string{"bridge__*", "flies__*"}},
	}
	testkit.Contains(t, examine(t, cfg),
		"error: server a: [] ${TOKEN} has no value; mend what that names",
		`the rule "flies__*" matches no tool`,
		"!bridge__*")
}
