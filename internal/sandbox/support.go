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
}

// Signals reports whether a confined server is kept from signalling other processes.
func (s Support) Signals() bool { return s.Landlock >= signalsABI }

// The versions of Landlock that can stop the truncating of files, and signals.
const (
	leastABI   = 3
	signalsABI = 6
)

// These variables make a machine look older than it is, to try a policy as it would work there.
const (
	ABIVariable        = "MCPBRIDGE_LANDLOCK_ABI" // the highest version to use
	NamespacesVariable = "MCPBRIDGE_NAMESPACES"   // "off"
)

// Probe finds out what this machine can enforce, once.
var Probe = sync.OnceValue(probe)
