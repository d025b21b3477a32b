package daemon

import (
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// resultsOf returns the store of a scope's long results.
func (d *Daemon) resultsOf(control.Opening) *store.Results { return d.opts.State.Results() }
