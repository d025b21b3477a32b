//go:build !linux

package sandbox

import (
	"errors"
	"fmt"
	"net"
	"runtime"

	"github.com/mcpbridge/mcpbridge/internal/proc"
)

func probe() Support {
	return Support{Unusable: fmt.Errorf(`it needs Linux, and this is %s; remove "sandbox" to run it unconfined`, runtime.GOOS)}
}

func launch(*proc.Child, order) ([]net.Listener, error) { return nil, errors.ErrUnsupported }
