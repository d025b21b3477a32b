// Package cli is the command line: it parses, calls the daemon, and prints.
// It has the commands that use tools or look after the daemon; packages chat and setup have the others.
package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
	"github.com/mcpbridge/mcpbridge/internal/cli/chat"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/cli/setup"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// An app has this package's commands as its methods.
type app struct{ *kit.App }

// Main runs a command and returns its exit code: 0, 1 for a failed tool or an
// unfinished run, or 2 for wrong usage or config.
func Main(args []string) int {
	advice.ForCommand()
	kit.FindHome()
	a := &app{&kit.App{State: store.Default()}}
	root := a.root()
	parsed := false
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		parsed = true
		return a.CheckDir()
	}
	root.SetArgs(args)
	root.SetOut(&terminal.Stdout)
	offerOnlySafeWords(root, args)
	cmd, err := root.ExecuteC()
	a.Screen.EndRequest()
	if lost := terminal.Stdout.Err(); lost != nil && !kit.IsUsage(err) {
		kit.Hint("mcpbridge: the output could not be written: %s", lost)
		return 1
	}
	if err == nil {
		return 0
	}
	if !parsed {
		err = tool.Usagef("%s\nSee `%s --help`.", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	if !errors.Is(err, kit.ErrShown) {
		kit.Hint("mcpbridge: %s", err)
	}
	if kit.IsUsage(err) {
		return 2
	}
	return 1
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "mcpbridge",
		Short: "Put the tools of any MCP server in Claude's hands",
		Example: `  mcpbridge add files -- npx -y @modelcontextprotocol/server-filesystem .
  mcpbridge tools
  mcpbridge ask "tidy my notes"`,
		Version:       buildinfo.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.ConfigFile, "config", "", "use only this config `file` (or set MCPBRIDGE_CONFIG)")
	flags.StringVar(&a.Dir, "dir", "", "use the config and tools of this `folder`; needed for the home folder or /")
	flags.BoolVar(&a.NoDaemon, "no-daemon", false, "run private servers that end with the command")
	flags.BoolVar(&a.JSON, "json", false, "print data as JSON")
	_ = root.RegisterFlagCompletionFunc("config", kit.OfferFiles)
	_ = root.MarkPersistentFlagDirname("dir")
	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Use tools:", []*cobra.Command{a.tools(), a.search(), a.call(), a.exec(), a.script(), a.mcp(), a.socket()}},
		{"Talk to Claude:", chat.Commands(a.App)},
		{"Watch over jobs:", []*cobra.Command{a.approvals(), a.approve(), a.decline(), a.cancel()}},
		{"Look after the daemon:", []*cobra.Command{
			a.serve(), a.status(), a.stop(), a.restart(), a.logs(), a.calls(), a.doctor(), a.token(),
		}},
		{"Look after the config:", append(setup.Commands(a.App), a.permissions())},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(redactHook(), a.version())
	return root
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  mcpbridge version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if a.JSON {
				return kit.PrintJSON(rawjson.Marshal(map[string]any{"version": buildinfo.Version(), "protocol": control.Protocol}))
			}
			return kit.PrintText("mcpbridge " + buildinfo.Version())
		},
	}
}
