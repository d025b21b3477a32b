// Package advice words the next step in an error for whoever will read it. A
// user of the mcpbridge command is given commands and flags. A Go program that
// uses the library has neither, and is given the names in its own code.
package advice

import "sync/atomic"

var command atomic.Bool

// ForCommand says that this process is the mcpbridge command.
func ForCommand() { command.Store(true) }

// Pick returns the wording for this process.
func Pick(forCommand, forLibrary string) string {
	if command.Load() {
		return forCommand
	}
	return forLibrary
}
