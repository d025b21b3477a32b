package kit

import (
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"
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

// ProfileFlag adds --profile.
func (a *App) ProfileFlag(cmd *cobra.Command, name *string) {
	a.ProfileFlagFor(cmd, name, "keep to the config's profile of this `name`")
}

// ProfileFlagFor adds --profile with its own help.
func (a *App) ProfileFlagFor(cmd *cobra.Command, name *string, usage string) {
	cmd.Flags().Var(profileName{name}, "profile", usage)
	_ = cmd.RegisterFlagCompletionFunc("profile", a.completeProfile)
}

func (a *App) completeProfile(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	cfg, err := a.Load()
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
