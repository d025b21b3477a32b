package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// furnishNamespaces sets up the new process's own users, network and mounts. It adds the proxy to o's variables.
func furnishNamespaces(o *order) (*mover, error) {
	if err := mapIDs(o.User, o.Group); err != nil {
		return nil, fmt.Errorf("mapping its user: %w", err)
	}
	namespace, err := os.Open("/proc/self/ns/user")
	if err != nil {
		return nil, err
	}
	if err := send(sendsNamespace, namespace); err != nil {
		return nil, err
	}
	if err := openNetwork(o); err != nil {
		return nil, fmt.Errorf("setting up its network: %w", err)
	}
	// What the machine mounts later still appears, and nothing that is mounted here goes out.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return nil, fmt.Errorf("setting up its mounts: %w", err)
	}
	if err := mountPrivate(o); err != nil {
		return nil, fmt.Errorf("mounting its own %w", err)
	}
	renames := newMover(o)
	if err := changeRoot(o); err != nil {
		return nil, fmt.Errorf("setting up its files: %w", err)
	}
	if err := coverHoles(o.Layout); err != nil {
		return nil, fmt.Errorf("covering its denied paths: %w", err)
	}
	return renames, nil
}

func mapIDs(user, group int) error {
	return errors.Join(
		os.WriteFile("/proc/self/setgroups", []byte("deny"), 0),
		os.WriteFile("/proc/self/uid_map", fmt.Appendf(nil, "%d %[1]d 1", user), 0),
		os.WriteFile("/proc/self/gid_map", fmt.Appendf(nil, "%d %[1]d 1", group), 0),
	)
}

// openNetwork hands the daemon a listener for the proxy, and then one for each forwarded address.
func openNetwork(o *order) error {
	if err := raiseLoopback(); err != nil {
		return err
	}
	var listeners []*net.TCPListener
	for _, address := range o.Forwarded { // first, so that the proxy takes none of their ports
		listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
		if err == nil {
			listeners = append(listeners, listener)
		} else if address.Addr().Is4() { // a kernel may have no IPv6
			return err
		}
	}
	proxy, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	for name := range strings.FieldsSeq("HTTP_PROXY HTTPS_PROXY http_proxy https_proxy") {
		o.Env = append(o.Env, name+"=http://"+proxy.Addr().String())
	}
	o.Env = append(o.Env, "NODE_USE_ENV_PROXY=1")
	for _, listener := range slices.Insert(listeners, 0, proxy) {
		file, err := listener.File()
		if err != nil {
			return err
		}
		if err := send(sendsListener, file); err != nil {
			return err
		}
	}
	return nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
