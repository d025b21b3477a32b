package kit

import (
	"maps"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// RecordPath keeps this shell's PATH for the config's commands, for callers on whose own they are not found.
// Only with replace does it change which program a command stands for, and it says so.
func (a *App) RecordPath(replace bool) {
	cfg, err := a.Load()
	if err != nil { // the command has said so, or will
		return
	}
	found, recorded := cfg.SearchPaths(environ.Own()), a.State.SearchPaths()
	for _, command := range slices.Sorted(maps.Keys(found)) {
		before, err := proc.LookPath(command, "/", recorded[command])
		now, _ := proc.LookPath(command, "/", found[command])
		switch {
		case recorded[command] == "":
		case !replace && (err == nil || now == ""): // a headers helper is no program's name
			delete(found, command)
		case err == nil && config.Resolved(before) != config.Resolved(now):
			Hint("For cron and desktop clients, %s is now %s. It was %s.", command, now, before)
		}
	}
	if err := a.State.RecordSearchPaths(found); err != nil {
		Hint("mcpbridge: this shell's PATH was not recorded for cron and desktop clients: %v", err)
	}
}
