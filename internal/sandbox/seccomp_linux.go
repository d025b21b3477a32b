package sandbox

import (
	"math"
	"runtime"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// auditArch is this machine's kind of system call, or 0 if the filter is not written for it.
func auditArch() uint32 {
	switch runtime.GOARCH {
	case "amd64":
		return unix.AUDIT_ARCH_X86_64
	case "arm64":
		return unix.AUDIT_ARCH_AARCH64
	}
	return 0
}

// A callRule gives a verdict on one system call, if all its conditions hold. The first rule that fits decides.
type callRule struct {
	call    uint32
	when    []condition
	verdict uint32
}

// A condition holds if the low half of an argument, under a mask, has a value.
type condition struct{ argument, mask, value uint32 }

const (
	allow   = unix.SECCOMP_RET_ALLOW
	deny    = unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)
	unknown = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS) // programs do without what a kernel lacks
)

func is(argument, value uint32) condition { return condition{argument, math.MaxUint32, value} }

// callRules shut the ways out that Landlock and the namespace leave open.
// TCP is left only where it ends in the namespace.
func callRules(ownNetwork, ownSockets bool) []callRule {
	const withoutFlags = 0xf
	stream := condition{1, withoutFlags, unix.SOCK_STREAM}
	newUser := condition{0, unix.CLONE_NEWUSER, unix.CLONE_NEWUSER}
	var rules []callRule
	if ownNetwork {
		for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
			rules = append(rules,
				callRule{unix.SYS_SOCKET, []condition{is(0, family), stream, is(2, 0)}, allow},
				callRule{unix.SYS_SOCKET, []condition{is(0, family), stream, is(2, unix.IPPROTO_TCP)}, allow})
		}
	}
	if ownSockets {
		rules = append(rules,
			callRule{unix.SYS_SOCKET, []condition{is(0, unix.AF_UNIX)}, allow},
			callRule{unix.SYS_SOCKETPAIR, []condition{is(0, unix.AF_UNIX)}, allow})
	}
	rules = append(rules,
		// Runtimes list the interfaces with this.
		callRule{unix.SYS_SOCKET, []condition{is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE)}, allow},
		callRule{unix.SYS_SOCKET, nil, deny},
		// One of a pair of datagram sockets could be connected to any other.
		callRule{unix.SYS_SOCKETPAIR, []condition{is(0, unix.AF_UNIX), stream}, allow},
		callRule{unix.SYS_SOCKETPAIR, []condition{is(0, unix.AF_UNIX), {1, withoutFlags, unix.SOCK_SEQPACKET}}, allow},
		callRule{unix.SYS_SOCKETPAIR, nil, deny},
		// To lower another process's limits is to end it.
		callRule{unix.SYS_PRLIMIT64, []condition{is(0, 0)}, allow},
		callRule{unix.SYS_PRLIMIT64, nil, deny},
		// A namespace of its own would hide a process, and opens much of the kernel. No filter can read clone3's flags.
		callRule{unix.SYS_UNSHARE, []condition{newUser}, deny},
		callRule{unix.SYS_CLONE, []condition{newUser}, deny},
		callRule{unix.SYS_CLONE3, nil, unknown},
		// What is done through a ring passes no filter.
		callRule{unix.SYS_IO_URING_SETUP, nil, unknown},
	)
	shut := []uint32{unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN,
		unix.SYS_OPEN_TREE, unix.SYS_MOUNT_SETATTR, unix.SYS_OPEN_BY_HANDLE_AT}
	if !ownNetwork { // nor its own shared memory and queues
		shut = append(shut, unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND,
			unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
			unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK)
	}
	for _, call := range shut {
		rules = append(rules, callRule{call, nil, deny})
	}
	return rules
}

// The offsets in the kernel's seccomp_data.
const (
	callOffset      = 0
	archOffset      = 4
	argumentsOffset = 16
)

func filterProgram(rules []callRule) []bpf.Instruction {
	const otherNumbering = 0x40000000 // of x32, whose calls the rules would not know
	program := []bpf.Instruction{
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: auditArch(), SkipTrue: 2},
		bpf.LoadAbsolute{Off: callOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpLessThan, Val: otherNumbering, SkipTrue: 1},
		bpf.RetConstant{Val: unknown},
	}
	for _, rule := range rules {
		program = append(program, rule.instructions()...)
	}
	return append(program, bpf.RetConstant{Val: allow})
}

// instructions are built from the end, since each test that fails skips all that follows it.
func (r callRule) instructions() []bpf.Instruction {
	rest := []bpf.Instruction{bpf.RetConstant{Val: r.verdict}}
	test := func(offset, mask, value uint32) {
		rest = append([]bpf.Instruction{
			bpf.LoadAbsolute{Off: offset, Size: 4},
			bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: mask},
			bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: value, SkipTrue: uint8(len(rest))},
		}, rest...)
	}
	for _, c := range r.when {
		test(argumentsOffset+8*c.argument, c.mask, c.value)
	}
	test(callOffset, math.MaxUint32, r.call)
	return rest
}

// restrictCalls puts the filter on this thread.
func restrictCalls(o order) error {
	_, err := addFilter(callRules(o.Namespaces, o.Namespaces && o.ABI >= socketsABI), 0)
	return err
}

// addFilter returns the descriptor of a listener, if the flags ask for one.
func addFilter(rules []callRule, flags uintptr) (uintptr, error) {
	raw, err := bpf.Assemble(filterProgram(rules))
	if err != nil {
		return 0, err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, step := range raw {
		filter[i] = unix.SockFilter{Code: step.Op, Jt: step.Jt, Jf: step.Jf, K: step.K}
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(program)))
	if errno != 0 {
		return 0, errno
	}
	return fd, nil
}
