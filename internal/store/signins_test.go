package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// The first release's `login` wrote the sign-in to this URL in testdata/v1.
const releasedURL = "http://127.0.0.1:41143/mcp"

func releasedState(t *testing.T) store.Dir {
	dir := store.Dir(t.TempDir())
	testkit.Equal(t, os.CopyFS(string(dir), os.DirFS("testdata/v1")), nil)
	return dir
}

// holders returns the content of each file that has the released refresh token.
func holders(dir store.Dir) (found []string) {
	for _, path := range testkit.Must(filepath.Glob(dir.Path("signins", "*"))) {
		if content := testkit.Read(path); strings.Contains(content, "refresh-1") {
			found = append(found, content)
		}
	}
	return found
}

func TestASignInMovesOnce(t *testing.T) {
	dir := releasedState(t)
	var moves sync.WaitGroup
	for i := range 8 {
		moves.Go(func() { testkit.Equal(t, dir.SignIns().MoveVersion1(releasedURL, fmt.Sprint("key", i)), nil) })
	}
	moves.Wait()
	testkit.Expect(t, !dir.SignIns().HasVersion1(releasedURL), "no sign-in of version 1 for %s", releasedURL)
	testkit.Equal(t, len(holders(dir)), 1)
	testkit.Contains(t, holders(dir)[0], `"version":3`, `"clientId":"c"`, `"scopes":["read"]`)
}

func TestAMoveThatACrashCutShortHolds(t *testing.T) {
	dir := releasedState(t)
	path := func(key string) string { return dir.Path("signins", store.Digest([]byte(key))[:32]+".json") }
	testkit.Equal(t, os.Rename(path(releasedURL), path("key")), nil)
	testkit.Equal(t, dir.SignIns().MoveVersion1(releasedURL, "key"), nil)
	testkit.Equal(t, testkit.Must(dir.SignIns().Load("key")).Token.RefreshToken, "refresh-1")
}

func TestAMoveReplacesNoNewerSignIn(t *testing.T) {
	dir := releasedState(t)
	err := dir.SignIns().Update("key", func(s *oauth.SignIn) error {
		s.Token = &transport.Token{AccessToken: "newer"}
		return nil
	})
	testkit.Equal(t, err, nil)
	testkit.Equal(t, dir.SignIns().MoveVersion1(releasedURL, "key"), nil)
	testkit.Equal(t, testkit.Must(dir.SignIns().Load("key")).Token.AccessToken, "newer")
	testkit.Equal(t, len(holders(dir)), 0)
}

func TestASignInOfALaterVersionIsNotRead(t *testing.T) {
	dir := store.Dir(t.TempDir())
	testkit.Write(t, dir.Path("signins", store.Digest([]byte("key"))[:32]+".json"), `{"version":4,"data":{}}`)
	_, err := dir.SignIns().Load("key")
	testkit.Fails(t, err, "format version 4", "upgrade")
}
