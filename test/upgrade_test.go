package test

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// testdata/released holds a trusted project and the state that the first release wrote for it, with
// {{home}} in place of the home. In its one conversation a__write was approved for always, a__big
// gave a long result, and a__fetch was approved for that conversation.
const (
	releasedConversation = "20270102-133416-atmdtm"
	releasedResult       = "HCXVQQMCADTT3PUAVA3R5NMANG"
)

// upgradedUser has that project and state.
func upgradedUser(t *testing.T) *user {
	u := newUser(t)
	const fixtures = "testdata/released/state"
	testkit.Write(t, u.dir+"/.mcp.json", testkit.Read("testdata/released/mcp.json"))
	err := filepath.WalkDir(fixtures, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content := strings.ReplaceAll(testkit.Read(path), "{{home}}", u.home)
			testkit.Write(t, u.home+"/.local/state/mcpbridge"+strings.TrimPrefix(path, fixtures), content)
		}
		return err
	})
	testkit.Equal(t, err, nil)
	return u.with("FAKE=" + u.fake()["command"].(string)).without("MCPBRIDGE_TOKEN")
}

func TestStateOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	u := upgradedUser(t)
	t.Run("the call log", func(t *testing.T) {
		testkit.Contains(t, u.on(t).ok("calls"), "a__write", "a__big", "a__fetch")
	})
	t.Run("the token", func(t *testing.T) {
		testkit.Equal(t, u.on(t).ok("token"), "mcpb_a-dummy-token\n")
	})
	t.Run("trust", func(t *testing.T) {
		u.on(t).start("tools").exits(0, "a__echo", "!was skipped")
	})
	t.Run("a long result", func(t *testing.T) {
		testkit.Contains(t, u.on(t).ok("call", "bridge__read_result", "id="+releasedResult, "offset=1500"), "xEND")
	})
	t.Run("the history", func(t *testing.T) {
		shown := u.on(t).ok("history", "show", releasedConversation)
		testkit.Contains(t, shown, "user: take notes", "a__write", "assistant: All noted.")
	})
	t.Run("an always grant", func(t *testing.T) {
		u := u.on(t)
		u.play(standin.Use("a__write", `{"tag":"granted"}`), done)
		u.ok("ask", "go", "--no-save")
		u.modelRead("did granted")
		u.play(standin.Use("a__fetch", "{}"), done)
		u.start("ask", "go", "--no-save").exits(1, "--allow a__fetch")
	})
}

func TestAConversationOfTheFirstReleaseGoesOn(t *testing.T) {
	t.Parallel()
	u := upgradedUser(t)
	// The stand-in numbers its calls from one, and the conversation already has the first three.
	u.play(standin.Use("a__echo", "{}", "a__echo", "{}", "a__echo", "{}"), done)
	u.ok("ask", "go", "--no-save")

	// The stand-in refuses the saved thinking if anything before it has changed.
	u.play(standin.Use("a__fetch", `{"tag":"granted"}`), wipe, wipeAgain, done)
	u.ok("ask", "--continue", "go on")
	testkit.Contains(t, u.lastRequest().Body, "take notes", "did first", releasedResult, "did granted", "did again")
	t.Run("and is told that its server was restarted", func(t *testing.T) {
		testkit.Contains(t, u.order(), "!wipe")
	})
}
