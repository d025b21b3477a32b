//go:build local

package local

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A user has a scratch home, a folder to work in, and a clean environment with no API key.
type user struct {
	t   *testing.T
	dir string
	env []string
}

func newUser(t *testing.T, env ...string) *user {
	home := testkit.Must(os.MkdirTemp("/tmp", "mcpb")) // t.TempDir can be too long for a socket
	u := &user{t: t, dir: filepath.Join(home, "work")}
	u.env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "XDG_RUNTIME_DIR=" + home}, env...)
	testkit.Equal(t, os.Mkdir(u.dir, 0o700), nil)
	t.Cleanup(func() {
		u.try(binary, "stop", "--all")
		_ = os.RemoveAll(home)
	})
	return u
}

func (u *user) write(name, content string) { testkit.Write(u.t, filepath.Join(u.dir, name), content) }

// command returns a command that is asked to end when ctx does.
func (u *user) command(ctx context.Context, words []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir = u.dir
	cmd.Env = u.env
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 30 * time.Second
	return cmd
}

type outcome struct {
	stdout, stderr string
	err            error
}

// try runs a command. Its limit only ends one that would hang.
func (u *user) try(words ...string) outcome {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := u.command(ctx, words)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	return outcome{stdout.String(), stderr.String(), err}
}

// ok runs a command that must succeed.
func (u *user) ok(words ...string) outcome {
	u.t.Helper()
	got := u.try(words...)
	if got.err != nil {
		u.t.Fatalf("%q: %v\n%s%s", words, got.err, got.stdout, got.stderr)
	}
	return got
}

// serve runs a server until the test ends, and waits for its health URL to answer.
func (u *user) serve(health string, words ...string) {
	u.t.Helper()
	output := testkit.Must(os.Create(filepath.Join(u.t.TempDir(), "output")))
	cmd := u.command(u.t.Context(), words)
	cmd.Stdout = output
	cmd.Stderr = output
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() {
		_ = cmd.Wait()
		_ = output.Close()
		if u.t.Failed() {
			u.t.Logf("%s said:\n%s", words[0], testkit.Read(output.Name()))
		}
	})
	testkit.Eventually(u.t, health, func() bool {
		status, _ := u.send(http.MethodGet, health, "", "")
		return status == http.StatusOK
	})
}

// send returns an answer's status and body, or 0 and the reason why there is none.
func (u *user) send(method, url, token, body string) (int, string) {
	request := testkit.Must(http.NewRequestWithContext(u.t.Context(), method, url, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Api-Key", token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	return response.StatusCode, string(testkit.Must(io.ReadAll(response.Body)))
}
