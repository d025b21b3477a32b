package proc

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Conceal keeps this process's secrets out of /proc/PID/environ, where a server
// that reads files would find them. [os.Getenv] and children are not affected.
// Call it first in main. It does what the system allows, and never fails.
//
// The process also stops being dumpable: it leaves no core file, and only root
// can attach a debugger or read its memory.
func Conceal() {
	blankEnvironment() // first, as the next step closes /proc/self/mem to an ordinary user
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

// blankEnvironment overwrites the block that the kernel shows, which root can
// read even if the process is not dumpable. Go works from a copy of its own.
func blankEnvironment() {
	text, err := os.ReadFile("/proc/self/stat")
	if err != nil {
		return
	}
	fields := parseStat(string(text))
	start := int64(fields.number(statEnvStart))
	end := int64(fields.number(statEnvEnd))
	if start <= 0 || end <= start {
		return
	}
	memory, err := os.OpenFile("/proc/self/mem", os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer memory.Close()
	block := make([]byte, end-start)
	_, err = memory.ReadAt(block, start)
	if err != nil {
		return
	}
	for entry := range bytes.SplitSeq(block, []byte{0}) {
		name, _, _ := strings.Cut(string(entry), "=")
		if name == "" || harmless(name) {
			continue
		}
		// With cgo, C reads the block itself. Setting a variable gives C a copy.
		if value, set := os.LookupEnv(name); set {
			_ = os.Setenv(name, value)
		}
		clear(entry)
	}
	_, _ = memory.WriteAt(block, start)
}

// harmless variables stay, so that a person or a sweep can tell whose process this is.
func harmless(name string) bool {
	return basic(name) || slices.Contains([]string{MarkVariable, "MCPBRIDGE_SOCKET", "PWD"}, name)
}
