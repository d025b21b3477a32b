package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	takesTasks = `{"elicitation":{},"extensions":{"io.modelcontextprotocol/tasks":{}}}`
	takesApps  = `{"extensions":{"io.modelcontextprotocol/ui":{}}}`
	redacted   = "[redacted-by-mcpbridge]"
)

// extended is a server with tasks, skills, an App and methods of its own.
func (u *user) extended(label string, era ...string) object {
	command := typescriptServer("extended.ts")(u.t)
	return object{"command": command[0], "args": slices.Concat(command[1:], []string{label, u.journal}, era)}
}

func redacting(settings object) object {
	return set(settings, "hooks", []object{{"command": "mcpbridge", "args": []string{"redact", "ACME-[0-9]+"}}})
}

func TestExtensionsPassBothWays(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := newUser(t)
		u.configure(object{"a": u.extended("A", "handshake")}, redacting(object{}))
		u.ok("tools")
		c, other := u.lineClient(modern, takesApps, "a"), u.lineClient(modern, takesApps, "a")
		testkit.Contains(t, c.greeting, `"acme/bells":{"loud":true}`, mcp.ExtensionSkills)

		id := c.send("acme/ring", `{"ask":true}`)
		testkit.Contains(t, c.hears("acme/ringing"), `"by":"A"`)
		if modern {
			asked := c.answer(id)
			testkit.Contains(t, asked, "input_required", "acme/who")
			id = c.send("acme/ring", fmt.Sprintf(`{"ask":true,"requestState":%s,"inputResponses":{"mcpbridge":{"who":"me"}}}`,
				rawjson.Get([]byte(asked), "result", "requestState")))
		} else {
			c.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"who":"me"}}`, rawjson.Get([]byte(c.hears("acme/who")), "id")))
		}
		testkit.Contains(t, c.answer(id), `"answer":{"who":"me"}`, `"rung":"`+redacted+`"`)

		c.write(`{"jsonrpc":"2.0","method":"acme/knock","params":{"times":3}}`)
		testkit.Await(t, u.journal, "A knocked 3")
		testkit.Contains(t, c.ask("acme/none", "{}"), "-32601")
		testkit.Contains(t, other.ask("Tools/Call", toolParams("show", "{}")), "-32601")
		testkit.Contains(t, strings.Join(other.lines()[1:], "\n"), "!acme/")
		testkit.Contains(t, u.ok("calls", "--json"), `"a__acme/ring"`, `"a__acme/knock"`, "!Tools/Call")
		testkit.Contains(t, u.lineClient(modern, "{}").ask("acme/ring", "{}"), "-32601")
	})
}

func TestExtensionNewsReachesTheOwnerOfACopy(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.extended("A", "handshake"), "perClient", true)}, nil)
	c := u.lineClient(false, "{}", "a")
	c.write(`{"jsonrpc":"2.0","method":"acme/knock","params":{"times":2}}`)
	testkit.Contains(t, c.hears("acme/opened"), `"times":2`)
}

func TestExtensionMethodsAreWrites(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	servers := object{"a": u.extended("A"), "b": u.extended("B"), "c": u.extended("C")}
	rules := object{"allow": []string{"b__acme/*"}, "deny": []string{"c__acme/ring", "c__resources"}}
	u.configure(servers, object{"permissions": rules})
	_, url := u.serve()
	c := newRawClient(t, url+"/mcp/a", strings.TrimSpace(u.ok("token")))
	c.begin("acme/ring", object{}).is(http.StatusOK, "not run", "a__acme/ring", "!rung")
	c.begin("skills/list", object{}).is(http.StatusOK, `"skill://sort/SKILL.md"`, "nextCursor")
	c.at(url+"/mcp/b").begin("acme/ring", object{}).is(http.StatusOK, "acme/ringing", "rung")
	denied := u.lineClient(false, "{}", "c")
	testkit.Contains(t, denied.ask("acme/ring", "{}"), "not run", "!rung")
	testkit.Contains(t, denied.ask("skills/list", "{}"), `"skills":[]`)
	testkit.Contains(t, denied.ask("skills/get", `{"uri":"skill://sort/SKILL.md"}`), "not run")
}

func TestSkillsAndAppsAmongSeveralServers(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := newUser(t)
		u.configure(object{"a": u.extended("A"), "b": u.extended("B"), "plain": u.fake()}, nil)
		u.ok("tools")
		c := u.lineClient(modern, takesApps)
		testkit.Contains(t, c.greeting, mcp.ExtensionSkills, "io.modelcontextprotocol/ui")

		var listed struct{ Result struct{ Skills []mcp.Skill } }
		testkit.Equal(t, json.Unmarshal([]byte(c.ask("skills/list", "{}")), &listed), nil)
		testkit.Equal(t, len(listed.Result.Skills), 4)
		for _, skill := range listed.Result.Skills {
			testkit.Equal(t, skill.Validate(), nil)
		}
		ofB := encode(object{"uri": listed.Result.Skills[2].URI})
		testkit.Contains(t, c.ask("skills/get", ofB), `"resources":[`+strings.TrimSuffix(ofB, "}"))
		testkit.Contains(t, c.ask("resources/read", ofB), "B has skill://sort/SKILL.md")

		const page = `"ui://mcpbridge/b/board/page.html"`
		testkit.Contains(t, c.ask("tools/list", "{}"), `"resourceUri":`+page, `"name":"redraw_B"`)
		testkit.Contains(t, c.ask("resources/read", `{"uri":`+page+`}`), `"uri":`+page, "B has ui://board/page.html")
		testkit.Contains(t, c.call("redraw_B", "{}"), "B redrawn")
		testkit.Contains(t, c.call("show", "{}"), "the Apps of a and b", "!shown")
		testkit.Contains(t, c.call("echo", "{}"), "no tool is named")
		without := u.lineClient(modern, "{}")
		testkit.Contains(t, without.ask("tools/list", "{}"), "!redraw")
		testkit.Contains(t, without.call("b__redraw_B", "{}"), "no tool is named")
	})
}

func TestOfficialClientsGetTasks(t *testing.T) {
	t.Parallel()
	for name, env := range map[string][]string{
		"both older":   {"TOOL=older__simulate-research-query"},
		"both newer":   {"TOOL=newer__build", "NEGOTIATE=1"},
		"older server": {"TOOL=older__simulate-research-query", "NEGOTIATE=1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onBothTransports(t, func(t *testing.T, open func(*user) []string) {
				u := newUser(t)
				const secret = "sk-0123456789abcdefghij"
				newer := set(u.extended("N"), "env", object{"API_TOKEN": secret})
				servers := object{"older": object{"command": npm(t, "mcp-server-everything")}, "newer": newer}
				u.configure(servers, redacting(allowing("*")))
				u.ok("tools")
				u = u.with("MCPBRIDGE_TOKEN="+strings.TrimSpace(u.ok("token")), `ANSWER={"size":71,"interpretation":"size 71"}`)
				command := slices.Concat(typescriptClient("tasks.ts", env...)(t), open(u))
				client := u.spawn(command[0], command[1:]...)
				client.exits(0)
				said := strings.Split(strings.TrimSpace(client.stdout.String()), "\n")
				testkit.Contains(t, client.stdout.String(), `outcome "task"`, "question ")
				testkit.Contains(t, said[len(said)-1], redacted, "71", "!ACME-1", "!"+secret)
			})
		})
	}
}

func TestTaskIsItsCallersAlone(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := newUser(t)
		u.configure(object{"a": u.extended("A")}, nil)
		c, other := u.lineClient(modern, takesTasks, "a"), u.lineClient(modern, takesTasks, "a")
		created := rawjson.Get([]byte(c.ask("tools/call", `{"name":"build","task":{}}`)), "result")
		if !modern {
			created = rawjson.Get(created, "task")
		}
		task := encode(object{"taskId": rawjson.Text(created, "taskId")})
		testkit.Eventually(t, "its question", func() bool { return strings.Contains(c.ask("tasks/get", task), "input_required") })
		testkit.Contains(t, other.call("show", "{}"), "A shown") // a write, which the task does not hold up
		for _, method := range []string{"tasks/get", "tasks/result", "tasks/update", "tasks/cancel", "tasks/list"} {
			testkit.Contains(t, other.ask(method, task), "!status", "!Which size")
		}
		testkit.Contains(t, c.ask("tasks/get", task), "input_required")
		testkit.Contains(t, c.ask("tasks/cancel", task), "!error")
		testkit.Await(t, u.journal, "A task cancelled")
		testkit.Contains(t, c.ask("tasks/get", task), `"status":"cancelled"`)

		plain := u.lineClient(modern, canBeAsked, "a")
		_, reply := plain.question("build", "{}")
		testkit.Contains(t, plain.answer(reply(`{"action":"accept","content":{"size":7}}`)), "A built", "!taskId")
	})
}
