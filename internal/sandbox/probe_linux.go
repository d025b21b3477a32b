package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	landlocksys "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/mcpbridge/mcpbridge/internal/proc"
)

func probe() Support {
	var s Support
	s.Landlock, _ = landlocksys.LandlockGetABIVersion() // 0 without it
	s.Landlock = min(max(s.Landlock, 0), len(versions))
	if highest, err := strconv.Atoi(os.Getenv(ABIVariable)); err == nil {
		s.Landlock = min(s.Landlock, highest)
	}
	switch {
	case s.Landlock < leastABI:
		s.Unusable = fmt.Errorf("its file rules need version %d of Landlock (Linux 6.2, with landlock among its "+
			`security modules), and this kernel has %d; remove "sandbox" to run it unconfined`, leastABI, s.Landlock)
	case auditArch() == 0:
		s.Unusable = fmt.Errorf(`its network rules are not written for %s; remove "sandbox" to run it unconfined`,
			runtime.GOARCH)
	default:
		if s.NoProcesses = tryNamespaces(privateFolders()); s.NoProcesses != nil {
			s.NoNamespaces = tryNamespaces(nil)
		}
	}
	return s
}

func tryNamespaces(private []string) error {
	if setting := os.Getenv(NamespacesVariable); setting == "off" || setting == "no-pid" && private != nil {
		return errors.New(NamespacesVariable + " turns them off")
	}
	child := &proc.Child{Cmd: &exec.Cmd{SysProcAttr: new(syscall.SysProcAttr)}}
	files := layout{Grants: []grant{{Path: os.DevNull, Access: mayWrite}}} // which covers hidden files
	made, err := launch(child, order{Layout: files, Namespaces: true, Private: private, Temp: "/dev"})
	if err != nil {
		return fmt.Errorf("this machine refuses them (%w); %s", err, remedy(startOf(appArmorSysctl)))
	}
	made.release()
	_ = child.Wait()
	child.Stop(0)
	return nil
}

const appArmorSysctl = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"

// remedy says how to get namespaces, given the content of AppArmor's sysctl.
func remedy(restricted string) string {
	if strings.TrimSpace(restricted) != "1" {
		return "see the sysctl user.max_user_namespaces, or the settings of its container"
	}
	self, _ := os.Executable()
	return fmt.Sprintf("AppArmor allows them only to a program with a profile: install the .deb, or copy "+
		"configs/apparmor to /etc/apparmor.d/mcpbridge with the path %q in it, and run "+
		"`sudo apparmor_parser -r /etc/apparmor.d/mcpbridge` and `mcpbridge stop --all`", self)
}
