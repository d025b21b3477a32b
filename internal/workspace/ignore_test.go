package workspace

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func treeOf(t *testing.T, contents map[string]string) *tree {
	dir := t.TempDir()
	for name, content := range contents {
		testkit.Write(t, dir+"/"+name, content)
	}
	files := testkit.Must(open(dir))
	t.Cleanup(func() { _ = files.root.Close() })
	return files
}

func TestSearchSkipsIgnoredFiles(t *testing.T) {
	contents := map[string]string{
		".gitignore":     "/dist\r\n*.log\r\ncache/*\r\n",
		"app/.gitignore": "gen/\n!keep.log\n",
	}
	for name := range strings.FieldsSeq(`a.log app/a.js app/b.log app/dist/a.js app/gen/a.js app/keep.log cache/a
		dist/a.log gen/a.js node_modules/x/a.js node_modules/x/node_modules/y/a.js`) {
		contents[name] = "needle"
	}
	files := treeOf(t, contents)
	for path, want := range map[string]string{
		"":               "app/a.js app/dist/a.js app/keep.log gen/a.js",
		"app":            "app/a.js app/dist/a.js app/keep.log",
		"app/gen":        "app/gen/a.js",
		"a.log":          "a.log",
		"cache":          "cache/a",
		"dist":           "dist/a.log",
		"node_modules/x": "node_modules/x/a.js node_modules/x/node_modules/y/a.js",
	} {
		t.Run("in "+path, func(t *testing.T) {
			var found []string
			for line := range strings.Lines(testkit.Must(files.search(t.Context(), path, "needle"))) {
				if name, isMatch := strings.CutSuffix(line, ":1: needle\n"); isMatch {
					found = append(found, name)
				}
			}
			testkit.Equal(t, strings.Join(found, " "), want)
		})
	}
}

func TestSearchSaysWhatItLeftOut(t *testing.T) {
	files := treeOf(t, map[string]string{"node_modules/a.js": strings.Repeat("needle\n", mostMatches+1)})
	testkit.Equal(t, testkit.Must(files.search(t.Context(), "", "needle")),
		"No line matches.\n[Ignored files and folders skipped: 1. To search one, give it as the path.]\n")
	testkit.Contains(t, testkit.Must(files.search(t.Context(), "node_modules", "needle")),
		fmt.Sprintf("a.js:%d: needle\n[Stopped after %[1]d matches", mostMatches))
}
