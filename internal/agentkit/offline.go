package agentkit

import (
	"context"
	"net"
	"os"
	"os/exec"
	"slices"
)

// IsOffline reports whether loopback is this process's only working network.
func IsOffline() bool {
	interfaces, err := net.Interfaces()
	leadsOut := func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 }
	return err == nil && !slices.ContainsFunc(interfaces, leadsOut)
}

// Offline runs this program again with args, in a network namespace that has only loopback. It needs unshare and ip.
func Offline(args ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	unshare := []string{"--map-root-user", "--net", "sh", "-c", `PATH="$PATH:/usr/sbin" ip link set lo up && exec "$@"`, "sh", self}
	cmd := exec.CommandContext(context.Background(), "unshare", append(unshare, args...)...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return cmd.Run()
}
