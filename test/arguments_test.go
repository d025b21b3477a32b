package test

import (
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestATypoEditsNoFile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"files": object{"command": npm(t, "mcp-server-filesystem"), "args": []string{u.dir}}}, nil)
	path := testkit.Write(t, u.dir+"/list.txt", "milk\n")
	edits := []object{{"oldText": "milk", "newText": "eggs"}}
	mistyped := object{"path": path, "edits": edits, "dryrun": true}
	const edit, hint = "files__edit_file", "did you mean dryRun?"

	u.start("call", edit, "path="+path, "edits="+encode(edits), "dryrun=true").exits(2, "not run", hint)
	u.start("call", edit, encode(mistyped)).exits(2, hint)
	u.piping(encode(mistyped)).start("call", edit, "-").exits(2, hint)
	u.start("call", edit, "path="+path, `edits={"oldText":"milk","newtext":""}`).exits(2, "did you mean newText?")
	testkit.Contains(t, u.dial().call("tools/call", callParams(edit, mistyped)), `"error"`, hint)

	mistyped["dryrun"] = "true"
	u.play(standin.Use(edit, encode(mistyped)), done)
	u.ok("ask", "--yes", "preview the change")
	testkit.Contains(t, u.lastRequest().Last().String(), "+eggs")
	testkit.Equal(t, testkit.Read(path), "milk\n")
}

func TestAnUnlistedKeyIsSentWithAWarning(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	p := u.start("call", "a__echo", "colour=red")
	p.exits(0)
	testkit.Equal(t, p.stdout.String(), `{"colour":"red"}`)
	testkit.Contains(t, p.stderr.String(), `a__echo does not list "colour"`)

	testkit.Contains(t, u.dial().call("tools/call", callParams("a__echo", object{"flavour": 1})), `"result"`)
	testkit.Contains(t, u.ok("logs"), "does not list", "flavour")
}

func TestAModelsStringsBecomeWhatTheSchemaTakes(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.play(standin.Use("a__echo", `{"n":"5","tag":"5"}`), done)
	u.ok("ask", "go")
	testkit.Equal(t, u.lastRequest().Last().String(), `{"n":5,"tag":"5"}`)
}

func TestTheWorkspaceRefusesAMissingArgument(t *testing.T) {
	t.Parallel()
	answer := newUser(t).piping(useBlock("workspace__search", `{}`)).ok("exec")
	testkit.Contains(t, answer, `"is_error":true`, "missing required argument: pattern")
}

func TestCallPrintsOneJSONDocument(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	env := object{"MEMORY_FILE_PATH": u.home + "/memory.jsonl"}
	u.configure(object{"mem": object{"command": npm(t, "mcp-server-memory"), "env": env}}, nil)
	out := u.ok("call", "mem__create_entities", `entities={"name":"Ada","entityType":"person","observations":[]}`)
	testkit.Equal(t, testkit.Decode[[]struct{ Name string }](t, out)[0].Name, "Ada")
}

func TestCallWritesExactBytesToAPipe(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	for _, c := range []struct {
		texts []string
		want  string
	}{
		{[]string{""}, ""},
		{[]string{"no line break"}, "no line break"},
		{[]string{"\n"}, "\n"},
		{[]string{" a\r\n\x1b[0m\n\n"}, " a\r\n\x1b[0m\n\n"},
		{[]string{"", "a", "b\n", "c", ""}, "a\nb\nc"},
	} {
		var content []object
		for _, text := range c.texts {
			content = append(content, object{"type": "text", "text": text})
		}
		testkit.Equal(t, u.ok("call", "a__raw", encode(object{"result": object{"content": content}})), c.want)
	}
}
