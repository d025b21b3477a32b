package store_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// testdata/v1 is state as format version 1 wrote it. It must open in every later release.
func TestVersion1Opens(t *testing.T) {
	dir := store.Dir(t.TempDir())
	testkit.Equal(t, os.CopyFS(string(dir), os.DirFS("testdata/v1")), nil)
	journal := testkit.Must(dir.OpenConversation(testkit.Must(dir.Latest("/project"))))
	defer journal.Close()
	testkit.Equal(t, journal.CloseOpenCalls(), nil)
	testkit.Equal(t, journal.Model, "claude-sonnet-5-6")
	testkit.Contains(t, journal.Messages[2], `"t1","content":"saved"`, `"t2","is_error":true`, "outcome is unknown")
	testkit.Expect(t, dir.Trusts()["/project/.mcp.json"].Covers([]byte("{}")), "the project to be trusted, got %+v", dir.Trusts())
	testkit.Expect(t, dir.Grants().Has(tool.Grant{Tool: "a__write", Identity: "abc"}), "the stored grant for a__write")
	testkit.Equal(t, testkit.Must(dir.Token()), "mcpb_example")
	testkit.Equal(t, testkit.Must(dir.SignIns().Load("https://example.com/mcp")).Token.AccessToken, "example")
	testkit.Equal(t, testkit.Must(dir.Calls(store.CallFilter{}).Next(0))[0].Tool, "a__write")
}

func TestGrantsOfVersion1OutlastANewOne(t *testing.T) {
	dir := store.Dir(t.TempDir())
	testkit.Equal(t, os.CopyFS(string(dir), os.DirFS("testdata/v1")), nil)
	added := tool.Grant{Tool: "a__write", Identity: "def", Definition: "123", Profile: "ci"}
	testkit.Equal(t, dir.Grants().Add(added), nil)
	testkit.Equal(t, testkit.Read(dir.Path("grants.json")), testkit.Read("testdata/v2/grants.json"))
	testkit.Expect(t, dir.Grants().Has(added), "the grant %+v", added)
	testkit.Expect(t, dir.Grants().Has(tool.Grant{Tool: "a__write", Identity: "abc"}), "the stored grant for a__write")
}

func TestConversationFiles(t *testing.T) {
	dir := store.Dir(t.TempDir())
	journal := dir.NewConversation("/project", "hello")
	message := agent.Entry{Kind: agent.EntryMessage, Value: []byte(`{"role":"user","content":"hi"}`)}
	testkit.Equal(t, journal.Save(message), nil)
	_, err := dir.OpenConversation(journal.ID)
	testkit.Fails(t, err, "in use")
	testkit.Fails(t, dir.DeleteConversation(journal.ID), "in use")
	journal.Close()

	path := dir.Path("conversations", journal.ID+".jsonl")
	whole := testkit.Read(path)
	testkit.Write(t, path, whole+`{"message":{"ro`)
	journal = testkit.Must(dir.OpenConversation(journal.ID[16:]))
	testkit.Equal(t, journal.Save(message), nil)
	journal.Close()
	_, entries, err := dir.ReadConversation(journal.ID)
	testkit.Equal(t, fmt.Sprint(len(entries), err), "2 <nil>")

	newer := strings.Replace(whole, `"version":2`, `"version":3`, 1)
	for content, want := range map[string]string{whole + "junk\n" + whole: "damaged at line 3", newer: "upgrade"} {
		testkit.Write(t, path, content)
		_, err = dir.OpenConversation(journal.ID)
		testkit.Fails(t, err, want)
		testkit.Equal(t, testkit.Read(path), content)
	}
	_, err = dir.OpenConversation("../token")
	testkit.Fails(t, err, "0 conversations match")
}

func TestResultsAreClearedByAgeAndSize(t *testing.T) {
	dir := store.Dir(t.TempDir())
	results := dir.Results()
	results.Limit(time.Hour, 1000)
	kept := func() (ids string) {
		for _, id := range []string{"A", "B", "C", "D"} {
			if file, err := results.Open(id); err == nil {
				ids += id + fmt.Sprint(len(testkit.Must(io.ReadAll(file))))
				_ = file.Close()
			}
		}
		return ids
	}
	for i, id := range []string{"A", "B", "C", "D"} {
		testkit.Equal(t, results.Put(id, strings.NewReader(strings.Repeat("x", 300))), nil)
		testkit.Equal(t, os.Chtimes(dir.Path("results", id), time.Time{}, time.Now().Add(time.Duration(i-4)*10*time.Minute)), nil)
	}
	testkit.Equal(t, kept(), "B300C300D300")
	results.Limit(15*time.Minute, 1000)
	testkit.Equal(t, kept(), "D300")
}

func TestCallLog(t *testing.T) {
	dir := store.Dir(t.TempDir())
	testkit.Write(t, dir.Path("calls", "0.jsonl"), `{"v":1,"tool":"torn`)
	first, second := dir.OpenCallLog(), dir.OpenCallLog()
	add := func(log *store.CallLog, name string, ms int, arguments string) {
		log.Add(tool.Record{
			Invocation: tool.Invocation{Tool: name, Arguments: []byte(arguments)}, Began: time.Now().Add(-time.Duration(ms) * time.Millisecond),
			Duration: time.Duration(ms) * time.Millisecond, Outcome: map[bool]tool.Outcome{true: "error", false: "ok"}[ms%10 == 0],
		}, arguments != "")
	}
	for ms := 1; ms <= 100; ms++ {
		add([]*store.CallLog{first, second}[ms%2], "a", ms, "")
	}
	second.Close()
	reader := dir.Calls(store.CallFilter{Tool: "big"})
	testkit.Must(reader.Next(0))
	for range 200 { // past one file's size
		add(first, "big", 1, `"`+strings.Repeat("x", 60_000)+`"`)
	}
	first.Close()
	testkit.Equal(t, len(testkit.Must(filepath.Glob(dir.Path("calls", "*.jsonl")))), 3)
	testkit.Equal(t, len(testkit.Must(reader.Next(0))), 200)
	testkit.Equal(t, len(testkit.Must(reader.Next(0))), 0)
	testkit.Equal(t, store.Stats(testkit.Must(dir.Calls(store.CallFilter{}).Next(0)))[1], store.ToolStats{Tool: "a", Count: 100, Errors: 10, Median: 50, P99: 99})
	testkit.Equal(t, testkit.Must(dir.Calls(store.CallFilter{Failed: true}).Next(2))[0].Millis, 90)
}
