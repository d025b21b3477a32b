package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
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
		s.NoNamespaces = tryNamespaces()
	}
	return s
}

func tryNamespaces() error {
	if os.Getenv(NamespacesVariable) == "off" {
		return errors.New(NamespacesVariable + " turns them off")
	}
	child := &proc.Child{Cmd: &exec.Cmd{SysProcAttr: new(syscall.SysProcAttr)}}
	made, err := launch(child, order{Namespaces: true, Temp: "/dev"})
	if err != nil {
		return fmt.Errorf("this machine refuses them (%w); see the sysctls user.max_user_namespaces "+
			"and kernel.apparmor_restrict_unprivileged_userns", err)
	}
	made.release()
	_ = child.Wait()
	child.Stop(0)
	return nil
}
