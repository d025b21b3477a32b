package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
)

// edit changes the user's config, the one named, or the project's. A project
// stays trusted through the user's own edit, and gains no trust by it.
func (a *app) edit(project bool, change func(path string) (config.Edit, error)) (string, error) {
	source := a.source()
	path := source.File
	if project && source.Explicit {
		return "", tool.Usagef("--project and --config exclude each other")
	} else if project {
		path = cmp.Or(source.Project, filepath.Join(source.Dir, config.ProjectFile))
	}
	edit, err := change(path)
	if err == nil && project && (edit.Before == nil || a.state.Trusted(path, edit.Before)) {
		err = a.state.Trust(path, edit.After)
	}
	return path, err
}

func (a *app) add() *cobra.Command {
	var entry config.Entry
	var env, headers []string
	var project bool
	cmd := &cobra.Command{
		Use: "add NAME (URL | -- COMMAND [ARG…])", Short: "Add a server to the config", Args: cobra.MinimumNArgs(2),
		Example: `  mcpbridge add files -- npx -y @modelcontextprotocol/server-filesystem .
  mcpbridge add weather --env 'KEY=${WEATHER_KEY}' -- ./weather
  mcpbridge add docs https://example.com/mcp --header 'Authorization: Bearer ${DOCS_TOKEN}'`,
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if entry.Name = args[0]; strings.Contains(args[1], "://") && len(args) == 2 {
				entry.URL = args[1]
			} else {
				entry.Command, entry.Args = args[1], args[2:]
			}
			if entry.URL != "" && env != nil || entry.URL == "" && headers != nil {
				return tool.Usagef("--env is for a command, and --header for a URL")
			}
			if entry.Env, err = pairs(env, "=", "--env takes NAME=value"); err != nil {
				return err
			}
			if entry.Headers, err = pairs(headers, ":=", "--header takes 'Name: value'"); err != nil {
				return err
			}
			path, err := a.edit(project, func(path string) (config.Edit, error) {
				if !project || filepath.Dir(path) != a.source().Dir {
					pinFiles(&entry, a.source())
				}
				return config.Add(path, entry)
			})
			if err == nil {
				hint("Added %s to %s. `mcpbridge tools --server %[1]s` tries it.", entry.Name, path)
			}
			return err
		},
	}
	cmd.Flags().StringArrayVarP(&env, "env", "e", nil, "give the server `NAME=value`; may be repeated")
	cmd.Flags().StringArrayVarP(&headers, "header", "H", nil, "send `'Name: value'` with each request; may be repeated")
	cmd.Flags().StringSliceVar(&entry.ReadOnly, "read-only", nil, "vouch that tools matching `glob` change nothing")
	cmd.Flags().Var(durationFlag{&entry.Timeout}, "timeout", "give each call this long")
	cmd.Flags().BoolVar(&project, "project", false, "edit the project's .mcp.json")
	return cmd
}

func pairs(words []string, separators, usage string) (map[string]string, error) {
	table := make(map[string]string)
	for _, word := range words {
		at := strings.IndexAny(word, separators)
		if at <= 0 {
			return nil, tool.Usagef("%s", usage)
		}
		if table[word[:at]] = word[at+1:]; word[at] == ':' {
			table[word[:at]] = strings.TrimSpace(word[at+1:])
		}
	}
	return table, nil
}

// pinFiles makes the paths that were typed here mean the same in a config
// elsewhere. In the user's own, a lone "." stays: it follows the caller.
func pinFiles(entry *config.Entry, source config.Source) {
	if source.Explicit && filepath.Dir(source.File) == source.Dir {
		return
	}
	pin := func(word *string) {
		info, err := os.Stat(*word)
		if err == nil && !filepath.IsAbs(*word) && (*word != "." || !source.UserFile()) &&
			(strings.Contains(*word, "/") || word != &entry.Command && (!info.IsDir() && strings.Contains(*word, ".") || strings.Trim(*word, ".") == "")) {
			*word = filepath.Join(source.Dir, *word)
		}
	}
	pin(&entry.Command)
	for i := range entry.Args {
		pin(&entry.Args[i])
	}
}

func (a *app) remove() *cobra.Command {
	var project bool
	cmd := &cobra.Command{
		Use: "remove NAME", Short: "Remove a server from the config", Example: "  mcpbridge remove files", Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeServer,
		RunE: func(_ *cobra.Command, args []string) error {
			path, err := a.edit(project, func(path string) (config.Edit, error) { return config.Remove(path, args[0]) })
			if err == nil {
				hint("Removed %s from %s.", args[0], path)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&project, "project", false, "edit the project's .mcp.json")
	return cmd
}
