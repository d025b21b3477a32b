package proc

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// roles are what the test binary does when its first argument names one.
var roles = map[string]func(){}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		roles[os.Args[1]]()
		return
	}
	testkit.FindSystemTools()
	m.Run()
}

// shell starts a script, and waits until it prints "ready".
func shell(t *testing.T, script string) *Child {
	child := testkit.Must(Command(Spec{
		Command: "sh",
		Args:    []string{"-c", script},
		Dir:     t.TempDir(),
	}))
	out := testkit.Must(child.StdoutPipe())
	testkit.Equal(t, child.Start(), nil)
	t.Cleanup(func() {
		child.StopLate()
		_ = child.Wait()
	})
	line, _ := bufio.NewReader(out).ReadString('\n')
	testkit.Equal(t, line, "ready\n")
	return child
}

func TestStopGivesTheWholeGroupItsGrace(t *testing.T) {
	child := shell(t, `(trap 'sleep 0.3; echo saved > state; exit' TERM; echo ready; sleep 60 & wait); true`)
	child.Stop(0)
	testkit.Equal(t, testkit.Read(child.Dir+"/state"), "saved\n")
}

func TestStopKillsWhatIgnoresIt(t *testing.T) {
	child := shell(t, `trap '' TERM; sleep 60 & echo ready`)
	child.Stop(0)
	testkit.Equal(t, len(child.group.members()), 0)
}

func TestStopDoesNotWaitForAZombie(t *testing.T) {
	child := shell(t, `echo ready`)
	child.Stop(time.Hour)
	testkit.Expect(t, !inspect(child.Process.Pid).alive, "the process %d to have ended", child.Process.Pid)
}

func TestChildEnvironment(t *testing.T) {
	t.Setenv("DOCKER_HOST", "ours")
	t.Setenv("SERVICE_TOKEN", "secret")
	t.Run("this process's", func(t *testing.T) {
		child := testkit.Must(Command(Spec{Command: "sh"}))
		testkit.Contains(t, fmt.Sprint(child.Env), "DOCKER_HOST=ours", "!SERVICE_TOKEN")
	})
	t.Run("a caller's", func(t *testing.T) {
		dir := t.TempDir()
		testkit.Equal(t, os.WriteFile(dir+"/only-here", nil, 0o700), nil)
		child := testkit.Must(Command(Spec{
			Command:   "only-here",
			Env:       map[string]string{"TZ": "entry"},
			Inherited: map[string]string{"PATH": dir, "TZ": "caller", "OTHER_TOKEN": "secret"},
		}))
		testkit.Equal(t, child.Path, dir+"/only-here")
		testkit.Contains(t, fmt.Sprint(child.Env), "TZ=entry", "!DOCKER_HOST", "!secret")
	})
}

func TestSettings(t *testing.T) {
	got := Settings(map[string]string{
		"PATH":        "/bin",
		"TERM":        "xterm",
		"LC_ALL":      "C",
		"JAVA_HOME":   "/jdk",
		"NO_PROXY":    "",
		"https_proxy": "proxy",
		"DOCKER_HOST": "engine",
	})
	testkit.Equal(t, fmt.Sprint(got), "map[DOCKER_HOST:engine https_proxy:proxy]")
}

func init() {
	roles["hold-memory"] = func() {
		held := strings.Repeat("x", 64<<20)
		fmt.Println("ready")
		time.Sleep(time.Minute)
		_, _ = io.WriteString(io.Discard, held)
	}
}

func TestMemoryCountsTheGroup(t *testing.T) {
	large := shell(t, fmt.Sprintf("%q hold-memory; true", testkit.Must(os.Executable())))
	small := shell(t, "echo ready; sleep 60")
	used := Memories([]int{large.Process.Pid, small.Process.Pid})
	testkit.AtLeast(t, used[large.Process.Pid], 64<<20)
	testkit.Above(t, used[small.Process.Pid], 0)
	testkit.Below(t, used[small.Process.Pid], 64<<20)
	testkit.Equal(t, Memories([]int{0})[0], 0)
}

// orphan records g as if its owner had died.
func orphan(t *testing.T, folder string, g group) string {
	g.mark.owner.began++
	return testkit.Write(t, folder+"/"+recordName(g), "")
}

func TestSweep(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	folder := t.TempDir() + "/groups"
	const script = "echo ready; sleep 60"

	t.Run("ends a dead owner's group", func(t *testing.T) {
		child := shell(t, script)
		record := orphan(t, folder, child.group)
		Sweep(folder)
		testkit.Equal(t, len(child.group.members()), 0)
		_, err := os.Stat(record)
		testkit.Is(t, err, os.ErrNotExist)
	})
	t.Run("spares a live owner's group", func(t *testing.T) {
		child := shell(t, script)
		testkit.Write(t, folder+"/"+recordName(child.group), "")
		Sweep(folder)
		testkit.Expect(t, inspect(child.group.id).alive, "the process %d to be running", child.group.id)
	})
	t.Run("spares a reused pid", func(t *testing.T) {
		child := shell(t, script)
		earlier := child.group
		earlier.began--
		orphan(t, folder, earlier)
		Sweep(folder)
		testkit.Expect(t, inspect(child.group.id).alive, "the process %d to be running", child.group.id)
	})
	t.Run("spares a reused group whose leader has ended", func(t *testing.T) {
		child := shell(t, "sleep 60 & echo ready")
		testkit.Equal(t, child.Wait(), nil)
		defer child.Stop(0)
		orphan(t, folder, child.group) // with a mark that its member does not carry
		Sweep(folder)
		testkit.Equal(t, len(child.group.members()), 1)
	})
	t.Run("ignores a folder that others can write", func(t *testing.T) {
		child := shell(t, script)
		shared := t.TempDir()
		testkit.Equal(t, syscall.Chmod(shared, 0o777), nil)
		orphan(t, shared, child.group)
		Sweep(shared)
		testkit.Expect(t, inspect(child.group.id).alive, "the process %d to be running", child.group.id)
	})
}

func TestRecordsLastAsLongAsTheGroup(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	defer recordFolder.Store(nil)
	blocked := testkit.Write(t, temp+"/file", "") + "/groups"
	for folder, want := range map[string]string{
		temp + "/groups": temp + "/groups/v1_",
		blocked:          temp + "/mcpbridge-groups-",
	} {
		RecordIn(folder)
		child := shell(t, "echo ready; sleep 60")
		testkit.Contains(t, child.record, want)
		child.Stop(0)
		_, err := os.Stat(child.record)
		testkit.Is(t, err, os.ErrNotExist)
	}
}
