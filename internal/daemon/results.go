package daemon

import (
	"time"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// resultsOf returns the store of a scope's long results. It belongs to the file that has the last word on its limits.
func (d *Daemon) resultsOf(opening control.Opening) *store.Results {
	source := opening.Source
	switch {
	case source.Project != "":
		return d.opts.State.ResultsOf(source.Project)
	case source.Explicit && source.File != config.OwnFile():
		return d.opts.State.ResultsOf(source.File)
	}
	return d.opts.State.Results()
}

// expireResults looks after the results of projects that are not opened any more, until the daemon ends.
func (d *Daemon) expireResults() {
	for {
		d.opts.State.ExpireResults()
		select {
		case <-d.life.Done():
			return
		case <-time.After(time.Hour):
		}
	}
}
