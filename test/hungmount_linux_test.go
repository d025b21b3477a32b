package test

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// hang mounts over a folder a file system that never answers, until the test ends.
func hang(t *testing.T, folder string) {
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = device.Close() })
	options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0", device.Fd())
	if err := unix.Mount("hung", folder, "fuse", 0, options); err != nil {
		t.Skip("a mount needs root: ", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(folder, unix.MNT_DETACH|unix.MNT_FORCE) })
}

func TestAHungMountStopsOnlyItsOwnProject(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	servers := object{"shared": u.fake(), "browser": set(u.fake(), "perClient", true)}
	u.configure(servers, object{"projects": object{"~/mount/private": object{}}})
	lost := u.project("mount/lost", object{"own": u.fake()}, nil)
	lost.ok("call", "own__write")
	stuck := lost.dial()
	u.folder("mount/plain").ok("call", "browser__write")
	daemon, shared := u.status().PID, u.pidOf("shared")

	hang(t, u.home+"/mount")
	stuck.send(1, "tools/call", callParams("own__echo", object{}))
	u.start("call", "browser__write").ends(0)
	u.configure(servers, object{"model": "opus"})
	same(t, "the shared server", shared, u.pidOf("shared"))
	u.project("new", object{"own": u.fake()}, nil).start("call", "own__write").ends(0)
	u.start("status", "--all").ends(0, "mount/lost")
	u.start("stop", "--all").ends(0)
	gone(t, append(u.pids(), daemon)...)
}
