package control

import "github.com/mcpbridge/mcpbridge/internal/proc"

// surroundingsNotices says how the daemon's surroundings fall short of a command's.
func surroundingsNotices(proc.Surroundings) []string { return nil }
