package setup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

func (a *app) list() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the servers' entries and their files, and start nothing",
		Example: "  mcpbridge list",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			items, err := a.inventory()
			switch {
			case err != nil:
				return err
			case a.JSON:
				return kit.PrintJSON(rawjson.Marshal(items))
			case len(items) == 0:
				kit.Hint("There are no entries here; `mcpbridge add` writes one.")
				return nil
			}
			rows := [][]string{{"NAME", "STATE", "SCOPE", "SERVER", "FILE"}}
			for _, item := range items {
				words := append([]string{item.Entry.Command + item.Entry.URL}, item.Entry.Args...)
				rows = append(rows, []string{item.Name, string(item.State), item.Scope, strings.Join(words, " "), item.File})
			}
			return kit.PrintTable(rows, "NAME", "STATE")
		},
	}
}

func (a *app) get() *cobra.Command {
	return &cobra.Command{
		Use:               "get NAME",
		Short:             "Show a server's entry, with its secrets masked",
		Example:           "  mcpbridge get files",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.CompleteServer,
		RunE: func(_ *cobra.Command, args []string) error {
			items, err := a.inventory()
			if err != nil {
				return err
			}
			items = slices.DeleteFunc(items, func(item config.Item) bool { return item.Name != args[0] })
			if len(items) == 0 {
				return tool.Usagef("no entry is named %q here; see `mcpbridge list`", args[0])
			}
			return a.printEntry(items)
		},
	}
}

func (a *app) inventory() ([]config.Item, error) {
	cfg, err := a.Load()
	if err != nil {
		return nil, err
	}
	for _, notice := range cfg.Notices {
		kit.Hint("mcpbridge: %s", notice.Text)
	}
	return cfg.Inventory(), nil
}

// printEntry prints the one that counts among the entries of a name, and names the others.
func (a *app) printEntry(items []config.Item) error {
	shown := items[0]
	for _, item := range items {
		if item.State != config.Replaced && shown.State != config.Enabled {
			shown = item
		}
	}
	for _, item := range items {
		if item.File != shown.File || item.Scope != shown.Scope {
			kit.Hint("There is also %s", standing(item))
		}
	}
	if a.JSON {
		return kit.PrintJSON(rawjson.Marshal(shown))
	}
	return kit.PrintText(standing(shown) + "\n" + string(rawjson.Indent(rawjson.Marshal(shown.Entry))))
}

func standing(item config.Item) string {
	line := fmt.Sprintf("%s in %s (%s): %s", item.Name, item.File, item.Scope, item.State)
	if item.Reason != "" {
		line += "; " + item.Reason
	}
	return safetext.Line(line)
}
