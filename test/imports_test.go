package test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestImportDirections(t *testing.T) {
	t.Parallel()
	const module = "github.com/mcpbridge/mcpbridge/"
	leaves := []string{
		"internal/rawjson", "internal/wire", "internal/proc", "internal/safetext", "internal/buildinfo",
		"internal/grep",
	}
	allowed := map[string][]string{
		"registry":  nil,
		"hook":      {"internal/hookrpc", "internal/proc"},
		"mcpclient": leaves,
		"bridge":    append([]string{"registry", "mcpclient"}, leaves...),
		"cmd":       {"internal/cli", "internal/proc"},
	}
	out, err := tool(testkit.Root(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	testkit.Equal(t, err, nil)
	for text := range strings.Lines(out) {
		imports := strings.Fields(text)
		from := strings.TrimPrefix(imports[0], module)
		top, _, _ := strings.Cut(from, "/")
		for _, path := range imports[1:] {
			to, ours := strings.CutPrefix(path, module)
			list, limited := allowed[top]
			switch {
			case from == "registry" && slices.Contains([]string{"os", "net", "net/http"}, path):
				t.Errorf("registry does no I/O, so it may not import %s", path)
			case from == "internal/standin" && ours:
				t.Errorf("the stand-in checks the product, so it may not import %s", to)
			case to == "internal/cli" && top != "cmd", slices.Contains([]string{"internal/standin", "internal/fakemcp", "internal/testkit"}, to):
				t.Errorf("%s may not import %s", from, to)
			case ours && limited && !slices.ContainsFunc(append([]string{top}, list...), func(dir string) bool { return strings.HasPrefix(to, dir) }):
				t.Errorf("%s may import only %v of ours, not %s; see docs/architecture.md", from, list, to)
			}
		}
	}
}
