package cli

import (
	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

func (a *app) socket() *cobra.Command {
	var params control.StatusParams
	cmd := &cobra.Command{
		Use:     "socket",
		Short:   "Print the path of the socket for your own program",
		Example: `  echo '{"id":1,"method":"tools/list"}' | nc -NU "$(mcpbridge socket)"`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.NoDaemon {
				return tool.Usagef("only a daemon has a socket; leave out --no-daemon")
			}
			for _, name := range []string{"config", "dir"} { // a program's unset variable must not choose other tools
				if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
					return tool.Usagef("--%s is empty; give a path, or leave it out", name)
				}
			}
			status, err := a.Request(cmd.Context(), "status", &params)
			if err != nil {
				return err
			}
			if a.JSON {
				return kit.PrintJSON(rawjson.Get(status, "socket"))
			}
			return kit.PrintText(rawjson.Text(status, "socket"))
		},
	}
	a.ProfileFlag(cmd, &params.Profile)
	return cmd
}
