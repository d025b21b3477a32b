// Command mcpbridge puts the tools of any MCP server in Claude's hands.
package main

import (
	"os"

	"github.com/mcpbridge/mcpbridge/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
