//go:build !linux

package sandbox

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/mcpbridge/mcpbridge/internal/proc"
)

func probe() Support {
	err := fmt.Errorf(`it needs Linux, and this is %s; remove "sandbox" to run it unconfined`, runtime.GOOS)
	return Support{Unusable: err}
}

func launch(*proc.Child, order) (handover, error) { return handover{}, errors.ErrUnsupported }
