package store_test

import (
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func callLine(tool string) string {
	return `{"v":1,"time":"2027-01-02T10:00:00.000000Z","tool":"` + tool + `","outcome":"ok"}` + "\n"
}

func nextTools(reader *store.CallReader) string {
	var tools []string
	for _, call := range testkit.Must(reader.Next(0)) {
		tools = append(tools, call.Tool)
	}
	return strings.Join(tools, " ")
}

func TestAReaderGoesOnAfterItsFileWasEmptied(t *testing.T) {
	dir := store.Dir(t.TempDir())
	reader := dir.Calls(store.CallFilter{})
	testkit.Write(t, dir.Path("calls", "0.jsonl"), callLine("first")+callLine("second"))
	testkit.Equal(t, nextTools(reader), "first second")
	testkit.Write(t, dir.Path("calls", "0.jsonl"), callLine("third"))
	testkit.Equal(t, nextTools(reader), "third")
}

func TestAFiltersGlobCrossesSlashesAsARulesDoes(t *testing.T) {
	dir := store.Dir(t.TempDir())
	testkit.Write(t, dir.Path("calls", "0.jsonl"), callLine("files/nope")+callLine("git__log"))
	testkit.Equal(t, nextTools(dir.Calls(store.CallFilter{Tool: "files*"})), "files/nope")
}
