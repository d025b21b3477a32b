package store_test

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// testdata/v2 is what `ask`, `login`, `prompts` and `token --profile` wrote when conversations and sign-ins had
// format version 2, with the home and the token renamed. It must open in every later release.
func TestVersion2Opens(t *testing.T) {
	dir := store.Dir(t.TempDir())
	testkit.Equal(t, os.CopyFS(string(dir), os.DirFS("testdata/v2")), nil)
	const config = "/home/ann/.config/mcpbridge/config.json"

	t.Run("a conversation with edits and a declined prompt", func(t *testing.T) {
		journal := testkit.Must(dir.OpenConversation(testkit.Must(dir.Latest("/home/ann/work"))))
		defer journal.Close()
		testkit.Equal(t, journal.Profile, "ci")
		testkit.Equal(t, strings.Join(journal.Header.Config, " "), config)
		testkit.Equal(t, journal.Instances["a"], "BTN7CYLKPEX4GY7M")
		testkit.Equal(t, len(journal.Messages), 5)
		testkit.Contains(t, journal.Messages[0], "A file is left out", "take notes", "!image/png")
		testkit.Contains(t, journal.Messages[1], "a__write", "!thinking")
		testkit.Contains(t, journal.Messages[2], "ran <milk>")
		testkit.Contains(t, journal.Messages[3], "All noted.")
	})
	t.Run("a sign-in, under its server's key", func(t *testing.T) {
		key := mcpclient.SignInKey(mcpclient.Config{Name: "g", URL: "http://127.0.0.1:45487/mcp"})
		signIn := testkit.Must(dir.SignIns().Load(key))
		if signIn.Token == nil {
			t.Fatal("there is no token")
		}
		testkit.Equal(t, signIn.Token.AccessToken, "access-1")
		testkit.Equal(t, signIn.Token.RefreshToken, "refresh-1")
		testkit.Equal(t, signIn.ClientID, "c")
	})
	t.Run("a listing", func(t *testing.T) {
		listing := testkit.Must(dir.Listings().Load("a", "ec9dd260e30701e95d8dda9d50dae1dd"))
		testkit.Equal(t, listing.Instructions, "Take notes.")
		testkit.Contains(t, listing.Tools[0], `"name":"write"`)
		testkit.Contains(t, listing.Capabilities, `"subscribe":true`)
		testkit.Contains(t, listing.Items["prompts/list"].Items[0], `"name":"tag"`)
		testkit.Contains(t, listing.Items["resources/list"].Items[0], `"size":9007199254740993`)
	})
	t.Run("a profile's token", func(t *testing.T) {
		testkit.Equal(t, testkit.Must(dir.ProfileToken(store.ProfileID{File: config, Name: "ci"})), "mcpb_example")
	})
}
