// Package panics keeps a bug in one piece of work from ending the whole process.
package panics

import (
	"fmt"
	"runtime/debug"

	"github.com/rs/zerolog"
)

// Catch runs work. If that panics, Catch logs the stack and returns the panic as an error.
func Catch(log *zerolog.Logger, work func() error) (err error) {
	defer func() {
		if bug := recover(); bug != nil {
			log.Error().Bytes("stack", debug.Stack()).Msgf("panic: %v", bug)
			err = fmt.Errorf("it hit a bug (panic: %v); the log has the details", bug)
		}
	}()
	return work()
}
