package sandbox

import (
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	landlocksys "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// childName is the name under which this program is started to confine itself.
const childName = "mcpbridge-sandbox"

// parent is the descriptor on which the child hears from the daemon.
const parent = 3

// The child takes over before main, so that a program that uses the library need not know of it.
// An init function stays on one thread, which is the one that is confined and runs the program.
func init() {
	if len(os.Args) != 1 || os.Args[0] != childName {
		return
	}
	conn := os.NewFile(parent, "parent")
	if err := becomeConfined(conn); err != nil {
		_, _ = conn.WriteString(err.Error())
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func becomeConfined(conn *os.File) error {
	var o order
	data, err := io.ReadAll(conn)
	if err == nil {
		err = rawjson.Unmarshal(data, &o)
	}
	if err == nil && o.Namespaces {
		err = furnishNamespaces(&o)
	}
	if err != nil || o.Program == "" {
		return err
	}
	for _, step := range []struct {
		what string
		do   func() error
	}{
		{"entering its directory", func() error { return os.Chdir(o.Dir) }}, // again, now through the mounts
		{"giving up privileges", dropPrivileges},
		{"applying its file rules", func() error { return restrictFiles(o) }},
		{"applying its network rules", func() error { return restrictCalls(o.Namespaces) }},
		{"closing descriptors", func() error { return unix.CloseRange(parent, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) }},
		{"running " + o.Program, func() error { return syscall.Exec(o.Program, o.Args, o.Env) }},
	} {
		if err := step.do(); err != nil {
			return fmt.Errorf("%s: %w", step.what, err)
		}
	}
	return nil
}

// dropPrivileges also keeps root from getting its capabilities back with the next program.
func dropPrivileges() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

var versions = []*landlock.Config{
	&landlock.V1, &landlock.V2, &landlock.V3, &landlock.V4, &landlock.V5, &landlock.V6,
	&landlock.V7, &landlock.V8, &landlock.V9, &landlock.V10, &landlock.V11,
}

func restrictFiles(o order) error {
	config := *versions[o.ABI-1]
	config.HandledAccessNet = 0 // it knows ports and not hosts; seccomp and the namespace do that
	rules := []landlock.Rule{landlock.RODirs("/proc/self").IgnoreIfMissing()}
	for _, g := range o.Grants {
		if info, err := os.Lstat(g.Path); err == nil && info.Mode()&fs.ModeSymlink == 0 {
			rules = append(rules, ruleFor(g, info.IsDir()))
		}
	}
	ruleset, flags, err := config.NewRulesetFD(rules...)
	if err != nil {
		return err
	}
	return landlocksys.LandlockRestrictSelf(ruleset, flags&^landlocksys.FlagRestrictSelfTSync)
}

func ruleFor(g grant, folder bool) landlock.Rule {
	switch {
	case g.Access == mayList:
		return landlock.PathAccess(landlocksys.AccessFSReadDir, g.Path)
	case g.Access == mayRead && folder:
		return landlock.RODirs(g.Path)
	case g.Access == mayRead:
		return landlock.ROFiles(g.Path)
	case folder:
		return landlock.RWDirs(g.Path).WithRefer()
	}
	return landlock.RWFiles(g.Path)
}
