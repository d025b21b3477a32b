// Command mcpbridge puts the tools of any MCP server in Claude's hands.
package main

import (
	"os"

	"github.com/mcpbridge/mcpbridge/internal/cli"
	"github.com/mcpbridge/mcpbridge/internal/proc"
)

func main() {
	proc.Conceal()
	proc.TakeUmask()
	os.Exit(cli.Main(os.Args[1:]))
}
