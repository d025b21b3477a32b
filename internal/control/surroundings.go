package control

import (
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// surroundingsNotices says how the daemon's surroundings fall short of a command's.
func surroundingsNotices(command proc.Surroundings) []string {
	const remedy = "; to start one from here, run `mcpbridge stop --all`"
	daemon := proc.OwnSurroundings()
	var notices []string
	if daemon.OtherNetwork(command) {
		notices = append(notices,
			"the running daemon is in another network namespace, so it may not reach what this command can"+remedy)
	}
	if tighter := daemon.TighterThan(command); tighter != nil {
		notices = append(notices, "the running daemon and its servers have tighter limits than this command (on "+
			strings.Join(tighter, ", ")+")"+remedy)
	}
	return notices
}
