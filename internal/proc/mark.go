package proc

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
)

// MarkVariable is the environment variable that holds a child's mark.
const MarkVariable = "MCPBRIDGE_OWNER"

// An owner names a process for all time, which a pid alone does not.
type owner struct {
	space string // where pid and began have their meaning
	pid   int
	began uint64
}

var self = sync.OnceValue(func() owner {
	return owner{
		space: pidSpace(),
		pid:   os.Getpid(),
		began: inspect(os.Getpid()).began,
	}
})

func (o owner) alive() bool {
	now := inspect(o.pid)
	return now.alive && now.began == o.began
}

// UnderBridge reports whether this process descends from a server or hook of a bridge that still runs.
func UnderBridge() bool {
	var by owner
	rest, sameSpace := strings.CutPrefix(os.Getenv(MarkVariable), self().space+":")
	_, err := fmt.Sscanf(rest, "%d:%d/", &by.pid, &by.began)
	return sameSpace && err == nil && by.alive()
}

// A mark names one child of one owner. The child's descendants inherit it.
type mark struct {
	owner  owner
	serial int64
}

var lastSerial atomic.Int64

func newMark() mark {
	return mark{
		owner:  self(),
		serial: lastSerial.Add(1),
	}
}

func (m mark) String() string {
	return fmt.Sprintf("%s:%d:%d/%d", m.owner.space, m.owner.pid, m.owner.began, m.serial)
}

func (m mark) carriedBy(pid int) bool {
	return strings.Contains("\x00"+environ(pid), "\x00"+MarkVariable+"="+m.String()+"\x00")
}
