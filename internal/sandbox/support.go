package sandbox

import "sync"

// Support is what this machine can enforce.
type Support struct {
	// Landlock is the version of its interface, or 0.
	Landlock int
	// Unusable says why no server can be confined, or is nil.
	Unusable error
	// NoNamespaces says why there are no user namespaces, or is nil. Hosts cannot be allowed without them.
	NoNamespaces error
	// NoProcesses says why a server cannot have a pid namespace with its own /proc, or is nil.
	NoProcesses error
}

// Signals reports whether a confined server is kept from signalling other processes.
func (s Support) Signals() bool { return s.Landlock >= signalsABI || s.NoProcesses == nil }

// Sockets reports whether a confined server can have unix sockets of its own.
func (s Support) Sockets() bool { return s.NoNamespaces == nil && s.Landlock >= socketsABI }

// Lacks says what ordinary programs cannot do in a sandbox on this machine, and why.
func (s Support) Lacks() (lacks []string) {
	const sockets = "a confined server can have no unix socket, which tsx and Chromium need, "
	if s.NoNamespaces != nil {
		lacks = append(lacks, sockets+"without user namespaces")
	} else if s.Landlock < socketsABI {
		lacks = append(lacks, sockets+"since only Landlock 9 (Linux 7.1) tells its own from other programs'")
	}
	if s.NoProcesses != nil {
		lacks = append(lacks, "a confined server has no terminals, /dev/shm or semaphores, and its children no /proc, "+
			"without pid namespaces, and "+s.NoProcesses.Error())
	}
	return lacks
}

// The versions of Landlock that can stop the truncating of files, signals, and connections to sockets by their paths.
const (
	leastABI   = 3
	signalsABI = 6
	socketsABI = 9
)

// These variables make a machine look older than it is, to try a policy as it would work there.
const (
	ABIVariable        = "MCPBRIDGE_LANDLOCK_ABI" // the highest version to use
	NamespacesVariable = "MCPBRIDGE_NAMESPACES"   // "off" or "no-pid"
)

// Probe finds out what this machine can enforce, once.
var Probe = sync.OnceValue(probe)
