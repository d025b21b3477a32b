package launcher_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/launcher"
)

func TestIdentity(t *testing.T) {
	identity := func(line string) []string {
		words := strings.Fields(line)
		return launcher.Identity(words[0], words[1:])
	}
	for _, row := range []struct {
		a, b string
		same bool
	}{
		{"npx -y pkg@1.0.0 a", "npx pkg@latest b", true},
		{"uvx pkg==1.0", "env A=b uvx pkg --flag", true},
		{"/nvm/v22.1.0/bin/node s.js", "/nvm/v24.0.0/bin/node s.js --port 1", true},
		{"python3 -m server a", "python3 -m server b", true},
		{"/opt/server-1.2/server a", "/opt/server-1.3/server b", true},
		{"npx -y pkg", "npx -y other", false},
		{"npx pkg", "uvx pkg", false},
		{"npx -y github:a/b", "npx -y github:c/d", false},
		{"node --import ./hook.js a.js", "node --import ./hook.js b.js", false},
		{"python3 -m a", "python3 -m b", false},
		{"uv run --directory /a server.py", "uv run --directory /b server.py", false},
		{"sh -c a", "sh -c b", false},
		{"/a/server", "/b/server", false},
	} {
		if a, b := identity(row.a), identity(row.b); slices.Equal(a, b) != row.same {
			t.Errorf("%q is %q and %q is %q; want the same: %t", row.a, a, row.b, b, row.same)
		}
	}
}
