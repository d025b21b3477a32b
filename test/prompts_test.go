package test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// promptUser has the servers a and b, whose prompts answer with the messages given, or else with their params.
func promptUser(t *testing.T, settings object, messages ...object) *user {
	u := newUser(t)
	arguments := []object{{"name": "branch", "required": true, "description": "What to read"}, {"name": "tone"}}
	results := object{"prompts/list": object{"prompts": []object{
		{"name": "review", "description": "Review a branch", "arguments": arguments},
		{"name": "인사"},
	}}}
	if messages != nil {
		results["prompts/get"] = object{"messages": messages}
	}
	file := testkit.Write(t, u.home+"/results.json", encode(results))
	u.configure(object{"a": u.withParts("A", "-results", file), "b": u.withParts("B"), "plain": u.fake()}, settings)
	return u
}

// sentTurns returns the role and the block types of each message in the last request.
func (u *user) sentTurns() string {
	var turns []string
	for _, message := range u.lastRequest().Messages {
		turn := message.Role
		for _, part := range message.Content {
			turn += " " + part.Type
		}
		turns = append(turns, turn)
	}
	return strings.Join(turns, ", ")
}

func TestPromptsAreListedAndAsked(t *testing.T) {
	t.Parallel()
	u := promptUser(t, nil)
	testkit.Contains(t, u.ok("prompts"), "a__review branch=… [tone=…]", "Review a branch", "b__greet")
	testkit.Contains(t, u.ok("prompts", "--json", "--server", "a"), `"original":"인사"`, "What to read", "!b__greet")

	u.piping("the diff").ok("ask", "--prompt", "a__review", "branch=x=1 y", "is a=b?")
	testkit.Contains(t, u.lastRequest().Last().String(), `A got`, `"branch":"x=1 y"`, "is a=b?\n\nthe diff")
	testkit.Contains(t, u.ok("history"), "/a__review")
	u.ok("ask", "--prompt", "a__인사")
	testkit.Contains(t, u.lastRequest().Last().String(), `"name":"인사"`)

	u.piping("/a__review branch='a b' don't rush\n").ok("chat", "--prompt", "b__greet")
	testkit.Contains(t, u.lastRequest().Messages[0].Content.String(), "B got")
	testkit.Contains(t, u.lastRequest().Last().String(), `"branch":"a b"`, "don't rush")

	socket := u.dial()
	testkit.Contains(t, socket.call("prompts/list", `{}`), `"name":"a__review"`)
	testkit.Contains(t, socket.call("prompts/get", `{"name":"b__greet"}`), `"x-big":9007199254740993`)
}

func TestAWrongPromptCostsNoRequest(t *testing.T) {
	t.Parallel()
	u := promptUser(t, nil)
	for args, want := range map[string]string{
		"a__review":                   "add branch=…",
		"a__review brnach=x":          `did you mean "branch"`,
		"a__review branch=x size=1":   "it takes branch, tone",
		"a__review branch=x branch=y": "given twice",
		"b__greet x=1":                "takes no arguments",
		"a__reviev":                   "did you mean a__review",
		"greet":                       "did you mean b__greet",
		"plain__nothing":              "`mcpbridge prompts` lists them",
	} {
		for _, command := range []string{"ask", "chat"} {
			u.start(append([]string{command, "--prompt"}, strings.Fields(args)...)...).exits(2, want)
		}
	}
	u.piping("/a__review branch=\"open\n").start("chat").exits(0, "the quote after branch=")
	testkit.Equal(t, len(u.api.Requests()), 0)
}

func TestEveryPromptBecomesAValidConversation(t *testing.T) {
	t.Parallel()
	says := func(role string, content object) object { return object{"role": role, "content": content} }
	words := func(text string) object { return object{"type": "text", "text": text} }
	encoded := base64.StdEncoding.EncodeToString
	picture := object{"type": "image", "mimeType": "image/png", "data": encoded([]byte(blankPNG(4, 4)))}
	pdf := object{"type": "resource", "resource": object{"uri": "x://r", "blob": encoded(standin.PDF(1, "text"))}}
	u := promptUser(t, nil,
		says("assistant", words("Hello.")),
		says("user", words(" ")),
		says("assistant", picture),
		says("user", pdf),
		says("user", object{"type": "resource", "resource": object{"uri": "x://n", "text": "a note"}}),
		says("user", object{"type": "audio", "mimeType": "audio/wav", "data": "AAECAw=="}),
		says("user", object{"type": "resource_link", "uri": "x://l", "name": "link"}),
		says("assistant", words("What have you tried?")))
	u.ok("ask", "--prompt", "a__인사")
	testkit.Equal(t, u.sentTurns(),
		"user text, assistant text, user text image text document text text text, assistant text, user text")
	testkit.Contains(t, u.sentField("messages"), "Begin.", "a note", "not shown", "x://l", "Continue.")
	u.ok("ask", "--continue", "--prompt", "a__인사", "a restart")
	testkit.Equal(t, u.lastRequest().Last().String(), "a restart")

	promptUser(t, nil, says("user", words(""))).start("ask", "--prompt", "a__인사").exits(1, "came back empty")
}

func TestPromptsKeepToRulesAndProfiles(t *testing.T) {
	t.Parallel()
	u := promptUser(t, object{"profiles": object{"one": onlyA()}, "permissions": object{"ask": []string{"a__prompts"}}})
	testkit.Contains(t, u.ok("prompts", "--profile", "one"), "a__review", "!b__greet")
	u.start("ask", "--profile", "one", "--prompt", "b__greet").exits(2, "no prompt is named")
	u.start("ask", "--deny", "b__prompts", "--prompt", "b__greet").exits(2, "no prompt is named")
	u.start("ask", "--prompt", "a__review", "branch=x").exits(1, "approv")

	u.ok("ask", "--profile", "one", "hello")
	u.start("ask", "--continue", "--prompt", "b__greet").exits(2, "no prompt is named")
	testkit.Contains(t, testkit.Read(u.journal), "!prompts/get")
	u.ok("ask", "--prompt", "b__greet")
	testkit.Contains(t, u.ok("calls"), "b__prompts")
	u.start("chat", "--continue", "--profile", "one").exits(2, "did not begin under profile")
}

func TestTheShellCompletesAskAndChat(t *testing.T) {
	t.Parallel()
	u := promptUser(t, object{"models": object{"my-own": object{"input": 1}}})
	u.ok("ask", "회의 정리")
	u.ok("prompts")
	complete := func(args ...string) string { return u.ok(append([]string{"__complete"}, args...)...) }
	conversation := u.latestID() + "\t회의 정리"
	testkit.Contains(t, complete("history", "show", ""), conversation)
	for _, command := range []string{"ask", "chat"} {
		testkit.Contains(t, complete(command, "--resume", ""), conversation)
		testkit.Contains(t, complete(command, "--model", ""), "opus\n", "claude-haiku-4-5\n", "my-own\n")
		testkit.Contains(t, complete(command, "--effort", "m"), "medium\nmax\n", "!low")
		testkit.Contains(t, complete(command, "--prompt", "a__r"), "a__review\tReview a branch", "!b__greet")
		testkit.Contains(t, complete(command, "--prompt", "a__review", "tone=dry", ""), "branch=\tWhat to read", "!tone=")
	}
	for line := range strings.Lines(u.ok("ask", "--help")) {
		_, usage, isFlag := strings.Cut(line, " --")
		usage, _, _ = strings.Cut(usage, "  ")
		if name, value, _ := strings.Cut(usage, " "); isFlag && strings.HasPrefix(strings.TrimSpace(line), "-") {
			offersFiles := strings.HasSuffix(complete("ask", "--"+name, ""), ":0\n")
			if offersFiles != (value == "file") {
				t.Errorf("--%s: file names are offered: %v", usage, offersFiles)
			}
		}
	}
}
