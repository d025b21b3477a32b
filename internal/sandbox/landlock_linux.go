package sandbox

import (
	"fmt"

	"github.com/landlock-lsm/go-landlock/landlock"
	landlocksys "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

var versions = []*landlock.Config{
	&landlock.V1, &landlock.V2, &landlock.V3, &landlock.V4, &landlock.V5, &landlock.V6,
	&landlock.V7, &landlock.V8, &landlock.V9, &landlock.V10, &landlock.V11,
}

// Sets of Landlock's rights. Version 3 has them all.
const (
	readRights = landlocksys.AccessFSExecute | landlocksys.AccessFSReadFile | landlocksys.AccessFSReadDir
	fileRights = landlocksys.AccessFSExecute | landlocksys.AccessFSReadFile | landlocksys.AccessFSWriteFile |
		landlocksys.AccessFSTruncate
	writeRights = readRights | fileRights | landlocksys.AccessFSRemoveDir | landlocksys.AccessFSRemoveFile |
		landlocksys.AccessFSMakeDir | landlocksys.AccessFSMakeReg | landlocksys.AccessFSMakeFifo |
		landlocksys.AccessFSMakeSym | landlocksys.AccessFSRefer
)

// restrictFiles holds this thread to the grants.
func restrictFiles(o order) error {
	config := *versions[o.ABI-1]
	config.HandledAccessNet = 0 // it knows ports and not hosts; seccomp and the namespace do that
	ruleset, flags, err := config.NewRulesetFD(landlock.RODirs("/proc/self").IgnoreIfMissing())
	if err != nil {
		return err
	}
	for _, g := range o.Layout.Grants {
		if err := addRule(ruleset, g, uint64(config.HandledAccessFS)); err != nil && !outOfReach(err) {
			return fmt.Errorf("%s: %w", g.Path, err)
		}
	}
	return landlocksys.LandlockRestrictSelf(ruleset, flags&^landlocksys.FlagRestrictSelfTSync)
}

// addRule opens the path itself, since the library would follow links.
func addRule(ruleset int, g grant, known uint64) error {
	fd, err := openExactly(g.Path)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	rule := &landlocksys.PathBeneathAttr{ParentFd: fd}
	switch g.Access {
	case mayList:
		rule.AllowedAccess = landlocksys.AccessFSReadDir
	case mayRead:
		rule.AllowedAccess = readRights
	case mayWrite:
		rule.AllowedAccess = writeRights
	}
	if g.Sockets { // no right to connect goes with it, so only sockets that were made inside can be reached
		rule.AllowedAccess |= landlocksys.AccessFSMakeSock
	}
	if !isFolder(fd) {
		rule.AllowedAccess &= fileRights
	}
	if g.Terminal {
		rule.AllowedAccess |= landlocksys.AccessFSIoctlDev & known
	}
	return landlocksys.LandlockAddPathBeneathRule(ruleset, rule, 0)
}
