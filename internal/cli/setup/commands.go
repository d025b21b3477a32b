// Package setup has the commands that look after the config: its servers, secrets, trust and sign-ins.
package setup

import (
	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
)

// An app has this package's commands as its methods.
type app struct{ *kit.App }

// Commands returns them in the order of the help.
func Commands(shared *kit.App) []*cobra.Command {
	a := &app{shared}
	return []*cobra.Command{
		a.list(), a.get(), a.connectClient(), a.disconnectClient(),
		a.find(), a.add(), a.update(), a.remove(), a.enable(), a.disable(), a.importConfig(),
		a.secret(), a.login(), a.logout(), a.trust(), a.revoke(),
	}
}
