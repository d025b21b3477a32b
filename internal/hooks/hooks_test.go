package hooks_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/hook"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "hook" {
		hook.Serve(hook.Hook{Before: misbehave})
		return
	}
	m.Run()
}

var wedge sync.RWMutex

// misbehave does what the arguments say, and answers with its pid.
func misbehave(call hook.Call) (json.RawMessage, error) {
	wedge.RLock()
	defer wedge.RUnlock()
	how, _ := strconv.Unquote(string(call.Arguments))
	_ = os.WriteFile(how, []byte("begun"), 0o600)
	switch how {
	case "stall":
		time.Sleep(time.Hour)
	case "wedge":
		wedge.Lock()
		defer wedge.Unlock()
	case "hold":
		for testkit.Read("release") == "" {
			time.Sleep(time.Millisecond)
		}
	case "panic":
		panic("hunter2")
	case "index":
		return call.Arguments[:len(how)<<20], nil
	case "umask":
		return json.Marshal(fmt.Sprintf("%03o", syscall.Umask(0)))
	case "profile":
		return json.Marshal(call.Profile)
	case "environ":
		return json.Marshal(os.Getenv("SERVICE_TOKEN") + "|" + testkit.Read("/proc/self/environ"))
	}
	return fmt.Append(nil, os.Getpid()), nil
}

func newHook(t *testing.T, timeout time.Duration) *hooks.Hook {
	h := &hooks.Hook{Spec: hooks.Spec{
		Command: testkit.Must(os.Executable()),
		Args:    []string{"hook"},
		Env:     map[string]string{"SERVICE_TOKEN": "hunter2"},
		Dir:     t.TempDir(),
		Timeout: timeout,
	}}
	t.Cleanup(h.Retire)
	return h
}

func before(t *testing.T, h *hooks.Hook, how string) (string, error) {
	out, err := h.Before(t.Context(), tool.Invocation{Arguments: []byte(strconv.Quote(how))})
	return string(out), err
}

func TestAHookRunsUnderItsUmask(t *testing.T) {
	h := newHook(t, time.Minute)
	h.Spec.Umask = new(fs.FileMode(0o057))
	testkit.Equal(t, testkit.Must(before(t, h, "umask")), `"057"`)
}

func awaitEnd(t *testing.T, pid string) {
	number := testkit.Must(strconv.Atoi(pid))
	testkit.Eventually(t, "the end of "+pid, func() bool { return syscall.Kill(number, 0) != nil })
}

func TestTimeoutFailsOnlyItsOwnCall(t *testing.T) {
	t.Parallel()
	const timeout = 4 * time.Second
	h := newHook(t, timeout)
	first := testkit.Must(before(t, h, "pid"))
	var calls sync.WaitGroup
	calls.Go(func() {
		_, err := before(t, h, "stall")
		testkit.Contains(t, fmt.Sprint(err), "no answer within")
		testkit.Write(t, h.Spec.Dir+"/release", "now")
	})
	testkit.Await(t, h.Spec.Dir+"/stall", "begun")
	time.Sleep(timeout / 2) // so that the next step is in mid-flight at the timeout

	held, err := before(t, h, "hold")
	calls.Wait()
	testkit.Equal(t, err, nil)
	testkit.Equal(t, held, first)
	awaitEnd(t, first)
}

func TestWedgedHookIsReplaced(t *testing.T) {
	t.Parallel()
	h := newHook(t, 2*time.Second)
	first := testkit.Must(before(t, h, "pid"))
	_, err := before(t, h, "wedge")
	testkit.Fails(t, err, "no answer within")
	testkit.Differs(t, testkit.Must(before(t, h, "pid")), first)
	awaitEnd(t, first)
}

func TestPanicFailsOnlyItsOwnCall(t *testing.T) {
	t.Parallel()
	h := newHook(t, 0)
	first := testkit.Must(before(t, h, "pid"))
	_, err := before(t, h, "panic")
	testkit.Fails(t, err, "panicked: a value of type string", "!hunter2")
	_, err = before(t, h, "index")
	testkit.Fails(t, err, "panicked: runtime error: slice bounds")
	testkit.Equal(t, testkit.Must(before(t, h, "pid")), first)
}

func TestRetiredHookEndsAfterEachStep(t *testing.T) {
	t.Parallel()
	h := newHook(t, 0)
	first := testkit.Must(before(t, h, "pid"))
	h.Retire()
	awaitEnd(t, first)
	awaitEnd(t, testkit.Must(before(t, h, "pid")))
}

func TestHookHidesItsEnvironment(t *testing.T) {
	t.Parallel()
	own, shown, _ := strings.Cut(testkit.Must(before(t, newHook(t, 0), "environ")), "|")
	testkit.Contains(t, own, "hunter2")
	testkit.Contains(t, shown, "!hunter2")
}

func TestAHookIsGivenTheProfile(t *testing.T) {
	call := tool.Invocation{Profile: "ci", Arguments: []byte(`"profile"`)}
	testkit.Equal(t, string(testkit.Must(newHook(t, time.Minute).Before(t.Context(), call))), `"ci"`)
}
