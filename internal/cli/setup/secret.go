package setup

import (
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/secret"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

func (a *app) secret() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Store variables for commands that lack them",
		Long: "Store variables for commands that lack them, such as cron's and a desktop client's.\n" +
			"A command's own value comes first, then a default in the config, and then the stored secret.",
		Example: "  mcpbridge secret set GITHUB_TOKEN\n  mcpbridge secret list",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.setSecret(), a.listSecrets(), a.removeSecret())
	return cmd
}

func (a *app) setSecret() *cobra.Command {
	var from string
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Store a value from a hidden prompt or stdin, or a command that prints it",
		Example: "  mcpbridge secret set ANTHROPIC_API_KEY\n  gh auth token | mcpbridge secret set GITHUB_TOKEN\n" +
			"  mcpbridge secret set DB_URL --from 'pass show shop/db'",
		RunE: func(cmd *cobra.Command, args []string) error {
			// What was typed may be the value itself, so no error quotes it.
			if len(args) != 1 || !config.IsVariableName(args[0]) {
				return tool.Usagef("give only a variable's name, such as GITHUB_TOKEN; " +
					"its value is then asked for, or read from stdin")
			}
			stored, err := newSecret(args[0], from, cmd.Flags().Changed("from"))
			if err != nil {
				return tool.Usagef("%s was not stored: %w", args[0], err)
			}
			if err := a.State.SetSecret(args[0], stored); err != nil {
				return err
			}
			kit.Hint("Stored %s.", args[0])
			if os.Getenv("XDG_STATE_HOME") != "" {
				kit.Hint("It is in %s, so a job that is to find it needs this XDG_STATE_HOME too.", a.State.SecretsFile())
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "store this shell `command`, whose output is kept in memory for five minutes")
	return cmd
}

// newSecret tries a command at once, as the daemon will run it.
func newSecret(name, command string, fromCommand bool) (store.Secret, error) {
	if fromCommand {
		stored := store.Secret{Command: command, Path: os.Getenv("PATH"), Version: rand.Text()}
		if strings.TrimSpace(command) == "" {
			return stored, errors.New("--from needs a command")
		}
		_, err := secret.Value(name, stored, environ.Own().Read())
		return stored, err
	}
	typed, err := terminal.ReadHidden("Value of "+name+": ", secret.MaxBytes+1)
	if err != nil {
		return store.Secret{}, err
	}
	value, err := secret.Clean(typed)
	return store.Secret{Value: value}, err
}

func (a *app) listSecrets() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "Print the names of the stored secrets",
		Example: "  mcpbridge secret list",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			stored, err := a.State.Secrets()
			names := slices.Sorted(maps.Keys(stored))
			switch {
			case err != nil:
				return err
			case a.JSON:
				return kit.PrintJSON(rawjson.Marshal(append([]string{}, names...)))
			case len(names) == 0:
				kit.Hint("No secret is stored; `mcpbridge secret set NAME` stores one.")
				return nil
			}
			return kit.PrintText(strings.Join(names, "\n"))
		},
	}
}

func (a *app) removeSecret() *cobra.Command {
	return &cobra.Command{
		Use:     "remove NAME",
		Short:   "Forget a stored secret",
		Example: "  mcpbridge secret remove GITHUB_TOKEN",
		Args:    cobra.ExactArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			stored, _ := a.State.Secrets()
			return slices.Sorted(maps.Keys(stored)), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, args []string) error {
			found, err := a.State.RemoveSecret(args[0])
			if err != nil {
				return err
			}
			if !found {
				return tool.Usagef("no secret is named %q; `mcpbridge secret list` names them", args[0])
			}
			kit.Hint("Removed %s.", args[0])
			return nil
		},
	}
}

// storedAmong returns those of the variables that are stored secrets.
func (a *app) storedAmong(names []string) []string {
	stored, _ := a.State.Secrets() // those that cannot be read are given to no one
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return stored[name] == store.Secret{} })
}
