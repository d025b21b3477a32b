package cli

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A profileName is the value of --profile.
type profileName struct{ name *string }

func (p profileName) String() string { return *p.name }
func (profileName) Type() string     { return "string" }

// Set refuses an empty name, since a script's unset variable must not lift its profile.
func (p profileName) Set(name string) error {
	if name == "" {
		return errors.New("give a profile's name, or leave the flag out")
	}
	*p.name = name
	return nil
}

func (a *app) profileFlag(cmd *cobra.Command, name *string) {
	a.profileFlagFor(cmd, name, "keep to the config's profile of this `name`")
}

func (a *app) profileFlagFor(cmd *cobra.Command, name *string, usage string) {
	cmd.Flags().Var(profileName{name}, "profile", usage)
	_ = cmd.RegisterFlagCompletionFunc("profile", a.completeProfile)
}

func (a *app) completeProfile(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	cfg, err := a.load()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return slices.Sorted(maps.Keys(cfg.Profiles)), cobra.ShellCompDirectiveNoFileComp
}

// profileOf returns the value of a command's --profile, or "".
func profileOf(cmd *cobra.Command) string {
	if flag := cmd.Flags().Lookup("profile"); flag != nil {
		return flag.Value.String()
	}
	return ""
}

// profileToken asks a running service first, since its config and variables may not be this shell's.
func (a *app) profileToken(ctx context.Context, name string) (string, error) {
	conn, err := a.findDaemon()
	if err != nil {
		return "", err
	}
	var refusal error
	if conn != nil {
		defer conn.Close()
		result, err := conn.Call(ctx, "token", control.Common{Profile: name})
		// A daemon from before profiles answers with its own token, and names no profile.
		if token := rawjson.Text(result, "token"); token != "" && rawjson.Text(result, "profile") == name {
			return token, nil
		}
		refusal = err
	}
	cfg, err := a.load()
	if err != nil {
		return "", err
	}
	token, err := cfg.ProfileToken(name, a.state)
	if err == nil && refusal != nil {
		hint("mcpbridge: the running service will not take this token: %v", refusal)
	}
	return token, err
}
