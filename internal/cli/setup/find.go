package setup

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/market"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A foundServer is a row of find.
type foundServer struct {
	Name        string   `json:"name"`
	Version     string   `json:"version"`
	Types       []string `json:"types"`
	Description string   `json:"description"`
	Deprecated  bool     `json:"deprecated,omitzero"`
}

func (a *app) find() *cobra.Command {
	return &cobra.Command{
		Use:     "find WORDS",
		Short:   "Search an MCP registry for servers to add",
		Example: "  mcpbridge find postgres",
		RunE: func(cmd *cobra.Command, args []string) error {
			words := strings.Fields(strings.Join(args, " "))
			if len(words) == 0 {
				return tool.Usagef("give a word to look for, as in `mcpbridge find postgres`")
			}
			cfg, err := a.Load()
			if err != nil {
				return err
			}
			listings, more, err := cmp.Or(market.Registry(cfg.Registry), market.Official).Search(cmd.Context(), words)
			if err != nil {
				return err
			}
			if more {
				kit.Hint("The registry has more than was read; a rarer word finds the rest.")
			}
			return a.printFound(listings)
		},
	}
}

func (a *app) printFound(listings []market.Listing) error {
	found := []foundServer{}
	rows := [][]string{{"NAME", "VERSION", "TYPE", "DESCRIPTION"}}
	for _, listing := range listings {
		s := listing.Server
		var types []string
		for _, p := range s.Packages {
			types = lists.Distinct(types, []string{p.Type})
		}
		if len(s.Remotes) > 0 {
			types = append(types, "remote")
		}
		found = append(found, foundServer{s.Name, s.Version, types, s.Description, listing.Deprecated()})
		if listing.Deprecated() {
			s.Description = "(deprecated) " + s.Description
		}
		rows = append(rows, []string{s.Name, s.Version, strings.Join(types, ","), s.Description})
	}
	switch {
	case a.JSON:
		return kit.PrintJSON(rawjson.Marshal(found))
	case len(found) == 0:
		kit.Hint("No server matches. A registry searches only names, so try fewer or shorter words.")
		return nil
	}
	defer kit.Hint("Anyone can publish here. To add one that you trust: mcpbridge add NAME --from REGISTRY-NAME")
	return kit.PrintTable(rows)
}
