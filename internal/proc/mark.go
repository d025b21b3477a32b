package proc

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
)

// MarkVariable is the environment variable that holds a child's mark.
const MarkVariable = "MCPBRIDGE_OWNER"

// UnderBridge reports whether this process descends from a server or hook of a bridge that still runs.
func UnderBridge() bool { return Parse(os.Getenv(MarkVariable)).Alive() }

// Marked is [UnderBridge] for another process.
func (p Process) Marked() bool {
	_, value, _ := strings.Cut("\x00"+environ(p.pid), "\x00"+MarkVariable+"=")
	return Parse(value).Alive()
}

// A mark names one child of one owner. The child's descendants inherit it.
type mark struct {
	owner  Process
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
	return fmt.Sprintf("%s/%d", m.owner, m.serial)
}

func (m mark) carriedBy(pid int) bool {
	return strings.Contains("\x00"+environ(pid), "\x00"+MarkVariable+"="+m.String()+"\x00")
}
