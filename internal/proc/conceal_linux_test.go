package proc

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func init() {
	roles["concealed"] = concealed
	roles["abandon"] = abandon
}

// concealed prints what still works after Conceal, and what a child can read.
func concealed() {
	Conceal()
	fmt.Println("getenv:", os.Getenv("SERVICE_TOKEN") == "hunter2")
	fmt.Println("stdin:", testkit.Read("/dev/stdin"))
	fmt.Println("descriptors:", len(testkit.Must(os.ReadDir("/dev/fd"))) > 2)
	fmt.Println("memory:", Memories([]int{os.Getpid()})[os.Getpid()] > 0)

	reader := testkit.Must(Command(Spec{
		Command: "cat",
		Args:    []string{fmt.Sprintf("/proc/%d/environ", os.Getpid())},
	}))
	seen, _ := reader.CombinedOutput()
	fmt.Printf("environ: %s\n", seen)

	owner := testkit.Must(Command(Spec{
		Command: testkit.Must(os.Executable()),
		Args:    []string{"abandon"},
	}))
	var left group
	testkit.Must(fmt.Sscan(string(testkit.Must(owner.Output())), &left.id))
	fmt.Println("before the sweep:", len(left.members()))
	Sweep("groups")
	fmt.Println("after the sweep:", len(left.members()))
}

// abandon leaves a group behind whose leader has ended.
func abandon() {
	Conceal()
	RecordIn("groups")
	child := testkit.Must(Command(Spec{
		Command: "sh",
		Args:    []string{"-c", "sleep 60 &"},
	}))
	if child.Start() == nil && child.Wait() == nil {
		fmt.Println(child.Process.Pid)
	}
}

func TestConceal(t *testing.T) {
	const nobody = 65534
	t.Run("as this user", func(t *testing.T) { checkConcealed(t, os.Geteuid()) })
	t.Run("as nobody", func(t *testing.T) {
		if os.Geteuid() != 0 {
			t.Skip("only root can become another user")
		}
		checkConcealed(t, nobody)
	})
}

func checkConcealed(t *testing.T, uid int) {
	// Another user cannot reach t.TempDir, or the test binary where it is.
	dir := testkit.Must(os.MkdirTemp("/tmp", "conceal"))
	defer os.RemoveAll(dir)
	program := testkit.Must(os.ReadFile(testkit.Must(os.Executable())))
	testkit.Equal(t, os.WriteFile(dir+"/program", program, 0o700), nil)
	testkit.Equal(t, os.Chown(dir+"/program", uid, -1), nil)
	testkit.Equal(t, os.Chown(dir, uid, -1), nil)

	cmd := exec.CommandContext(t.Context(), "sh", "-c", "printf piped | ./program concealed")
	cmd.Dir = dir
	cmd.Env = []string{"PATH=/usr/bin:/bin", "TMPDIR=" + dir, "SERVICE_TOKEN=hunter2", "HTTP_PROXY=http://me:hunter2@h"}
	if uid != os.Geteuid() {
		user := &syscall.Credential{
			Uid: uint32(uid),
			Gid: uint32(uid),
		}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
	}
	out, err := cmd.CombinedOutput()
	testkit.Equal(t, err, nil)
	testkit.Contains(t, out, "getenv: true", "stdin: piped", "descriptors: true", "memory: true")
	testkit.Contains(t, out, "before the sweep: 1", "after the sweep: 0", "!hunter2", "!SERVICE_TOKEN")
	testkit.Expect(t, strings.Contains(string(out), "Permission denied") || uid == 0, "a denied permission, got %q", out)
}
