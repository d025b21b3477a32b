package script

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// A failure is a child's report of why its script cannot go on.
type failure struct {
	Message string `json:"message"`
	Stack   string `json:"stack"`
}

var errWaitsTooLong = errors.New("InternalError: waits too long")

const outOfMemory = "InternalError: out of memory"

// explain words a failure for the script's writer, with its line.
func (r *run) explain(f failure) error {
	const longest = 2000
	message := safetext.Cut(f.Message, longest)
	switch {
	case message == errWaitsTooLong.Error():
		message = fmt.Sprintf("its timers would wait past the limit of %v (limits.scriptWait)", r.limits.Wait)
	case message == outOfMemory:
		message = fmt.Sprintf("it reached its limit of %d bytes of memory (limits.scriptMemory); keep less at once",
			r.limits.Memory)
	case strings.HasPrefix(message, "SyntaxError") && !strings.Contains(f.Stack, "at parse (native)"):
		message += ". Write plain JavaScript, without types or imports"
	case strings.HasPrefix(message, "ReferenceError"):
		message += ". A script has no modules, files or network; it calls await tools.NAME(arguments)"
	}
	number, text := r.lineIn(f.Stack)
	if number == 0 {
		return errors.New(message)
	}
	return fmt.Errorf("%s\nat line %d: %s", message, number, safetext.Cut(strings.TrimSpace(text), 200))
}

// lineIn returns the innermost line of the script in a stack, or 0.
func (r *run) lineIn(stack string) (number int, text string) {
	lines := strings.Split(r.code, "\n")
	for frame := range strings.Lines(stack) {
		// The engine names the script <input>, and the prelude <eval>.
		_, place, found := strings.Cut(frame, "<input>:")
		if _, err := fmt.Sscanf(place, "%d", &number); !found || err != nil {
			continue
		}
		number = min(max(number, 1), len(lines))
		return number, lines[number-1]
	}
	return 0, ""
}

// whyDead explains a child that has ended without a word.
func (r *run) whyDead() error {
	seconds, setBy := r.seconds(), "limits.scriptCpu"
	if ceiling := cpuCeiling(); ceiling < seconds {
		seconds, setBy = ceiling, "the `ulimit -t` that mcpbridge was started under"
	}
	limit := time.Duration(seconds) * time.Second
	used := r.process.stop()
	// A child in a native loop is killed before it can say so. The kernel's two counts of the time differ a little.
	if r.process.cmd.ProcessState.ExitCode() == outOfCPU || used > limit*9/10 {
		return fmt.Errorf("it reached its limit of %v of CPU time (%s); look for a loop that does not end", limit, setBy)
	}
	return fmt.Errorf("its engine ended (%v), most likely for want of memory or by too deep a value",
		r.process.cmd.ProcessState)
}
