package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const appToken = "the-token-of-the-profile-named-app"

// TestTypeScriptHelpers type-checks frameworks.ts.
func TestFrameworks(t *testing.T) {
	t.Parallel()
	for _, variant := range []string{
		"ai whole thinking", "ai streamed thinking", "ai streamed plain",
		"langchain whole thinking", "langchain streamed thinking", "langchain streamed plain",
	} {
		t.Run(variant, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			files := object{"command": npm(t, "mcp-server-filesystem"), "args": []string{"."}}
			app := object{"servers": []string{"files"}, "token": appToken}
			u.configure(object{"files": files, "other": u.fake()}, object{"profiles": object{"app": app}})
			_, url := u.serve()
			turns, said := readingNotes(u)
			u.play(turns...)

			p := u.spawn("node", append([]string{npmDir + "/frameworks.ts", url, appToken}, strings.Fields(variant)...)...)
			p.exits(0)
			testkit.Equal(t, p.stdout.String(), said)
			testkit.Equal(t, len(u.api.Requests()), len(turns))
			last := u.lastRequest()
			testkit.Contains(t, last.Body, "note 0", "note 1", "9007199254740993", "!other__", "!redacted_thinking")
			testkit.Equal(t, last.Last().String(), "note 2\nnote 2\nnoon")
			testkit.Equal(t, strings.Count(string(last.Body), `"signature"`), len(turns)-1)
			eachExtendsTheLast(t, u.api.Requests())
		})
	}
}

// readingNotes returns the model's part in three user turns, and the text that it says in each. Every one has
// a call of the bridge's, then a turn that mixes both sides' calls with text, then the answer.
func readingNotes(u *user) (turns []standin.Turn, said string) {
	for i := range 3 {
		path := testkit.Write(u.t, fmt.Sprint(u.dir, "/note", i), fmt.Sprint("note ", i))
		input := fmt.Sprintf(`{"path":%q,"n":9007199254740993}`, path)
		read := standin.Block{Name: "files__read_text_file", Input: input}
		clock := standin.Block{Name: "clock", Input: `{"zone":"UTC"}`}
		turns = append(turns,
			standin.Turn{Thinking: "I should read it.", Blocks: []standin.Block{{Text: "Let me <look>. "}, read}},
			standin.Turn{Blocks: []standin.Block{read, clock, {Text: "Once more. "}, read}},
			standin.Turn{Thinking: "Now I know.", Blocks: []standin.Block{{Text: fmt.Sprint("Answer ", i)}}},
		)
		said += fmt.Sprintln("Let me <look>. Once more. Answer", i)
	}
	return turns, said
}

var cacheMarks = regexp.MustCompile(`,"cache_control":\{"type":"ephemeral"\}`)

// eachExtendsTheLast checks that every request finds all of the one before it in the cache,
// and that the results in them never change by a byte.
func eachExtendsTheLast(t *testing.T, requests []*standin.Request) {
	t.Helper()
	for i, request := range requests[1:] {
		before := requests[i]
		testkit.Equal(t, request.Usage.CacheRead, before.Usage.CacheRead+before.Usage.CacheWrite+before.Usage.Input)
		now := string(cacheMarks.ReplaceAll(request.Body, nil))
		for message := range rawjson.Items(rawjson.Get(cacheMarks.ReplaceAll(before.Body, nil), "messages")) {
			if strings.Contains(string(message), "tool_use") && !strings.Contains(now, string(message)) {
				t.Errorf("request %d has lost or changed %s", i+1, message)
			}
		}
	}
}

func TestABrokenServerDoesNotStopAProfile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	servers := object{"a": u.fake(), "broken": object{"command": "false"}}
	u.configure(servers, object{"profiles": object{"app": object{"token": appToken}}})
	_, url := u.serve()
	client := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(url), option.WithAPIKey(appToken))
	_, err := client.Messages.New(t.Context(), anthropic.MessageNewParams{
		Model:     "default",
		MaxTokens: 99,
		Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Hello"))},
	})
	testkit.Equal(t, err, nil)
	testkit.Contains(t, u.lastRequest().Body, "a__echo", "!broken")
}
