//go:build agents

package agents

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

type object = map[string]any

// A user has a scratch home with a diary and two projects, and a clean environment.
type user struct {
	t    *testing.T
	home string
	env  []string
}

var projects = []string{"shop", "blog"}

func newUser(t *testing.T) *user {
	// t.TempDir can be too long for a socket.
	home := testkit.Must(filepath.EvalSymlinks(testkit.Must(os.MkdirTemp("/tmp", "mcpb"))))
	u := &user{t: t, home: home}
	// Codex hides XDG_* from its servers, and Gemini the token.
	u.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "XDG_RUNTIME_DIR=" + u.path("run"), "TEAM_TOKEN=" + token}
	testkit.Equal(t, os.Mkdir(u.path("run"), 0o700), nil)
	t.Cleanup(func() {
		u.run("", nil, binary, "stop", "--all")
		_ = os.RemoveAll(home)
	})
	u.write("diary.txt", "Dear diary")
	for _, project := range projects {
		u.write(project+"/note.txt", "A note in "+project)
		u.run(project, nil, "git", "init", "--quiet")
	}
	return u
}

func (u *user) path(name string) string { return filepath.Join(u.home, name) }

func (u *user) write(name, content string) { testkit.Write(u.t, u.path(name), content) }

func encode(value any) string { return string(testkit.Must(json.Marshal(value))) }

// run runs a command in a folder of the home, and returns what it printed. Its limit only ends one that would hang.
func (u *user) run(folder string, env []string, words ...string) string {
	u.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	// Unlike a pipe, a file need not wait for the processes that an agent leaves behind.
	output := testkit.Must(os.Create(u.path("run/output")))
	defer output.Close()
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir = u.path(folder)
	cmd.Env = slices.Concat(u.env, env, []string{"PWD=" + cmd.Dir})
	cmd.Stdout = output
	cmd.Stderr = output
	if err := cmd.Run(); err != nil {
		u.t.Fatalf("%q: %v\n%s", words, err, testkit.Read(output.Name()))
	}
	return testkit.Read(output.Name())
}
