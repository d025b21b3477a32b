package setup

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/edit"
)

// addOptions are add's flags. One that only sets a key of the entry is bound to that.
type addOptions struct {
	entry        config.Entry
	env, headers []string
	transport    string
	from         string
	noCheck      bool
	scopeFlags
	sandbox sandboxOptions
}

// These are the values that other clients' guides give.
var transports = []string{"stdio", "http", "sse"}

func (a *app) add() *cobra.Command {
	var opts addOptions
	cmd := &cobra.Command{
		Use:   "add NAME (URL | [--] COMMAND [ARG…] | --from REGISTRY-NAME | --from FILE.mcpb)",
		Short: "Add a server to the config, and try it",
		Long: "Add a server to the config, and say whether it starts. The exit is 0 once it is added.\n" +
			"Flags go before or after NAME. What follows COMMAND is the server's, except for\n" +
			"--scope, --env, --project and --no-check at the very end of a line with no --.",
		Args: cobra.MinimumNArgs(1),
		Example: `  mcpbridge add files npx -y @modelcontextprotocol/server-filesystem .
  mcpbridge add db --from com.example/postgres
  mcpbridge add weather --env 'KEY=${WEATHER_KEY}' -- ./weather
  mcpbridge add notes --sandbox --allow-write ~/notes --allow-host api.example.com npx -y some-server
  mcpbridge add docs https://example.com/mcp --header 'Authorization: Bearer ${DOCS_TOKEN}'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := readAddLine(cmd, args[1:])
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("help") {
				return cmd.Help()
			}
			if cmd.Flags().Changed("from") {
				return a.addFrom(cmd.Context(), &opts, args[0], target)
			}
			if err := opts.complete(args[0], target); err != nil {
				return err
			}
			return a.addServer(cmd.Context(), &opts)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // readAddLine goes on from NAME
	flags.StringArrayVarP(&opts.env, "env", "e", nil, "give the server `NAME=value`; may be repeated")
	flags.StringVar(&opts.from, "from", "", "take the entry from a `source`: a name that find prints, or an .mcpb file")
	flags.StringVar(&opts.entry.Cwd, "cwd", "", "run the command in this `folder`")
	flags.StringVar(&opts.entry.URL, "url", "", "the server's `URL`, as after NAME")
	flags.StringArrayVarP(&opts.headers, "header", "H", nil, "send `'Name: value'` with each request; may be repeated")
	flags.StringVarP(&opts.transport, "transport", "t", "", "stdio, http or sse; found out if not given")
	flags.StringSliceVar(&opts.entry.ReadOnly, "read-only", nil, "vouch that tools matching `glob` change nothing")
	flags.Var(kit.DurationFlag{Duration: &opts.entry.Timeout}, "timeout", "give each call this long")
	opts.sandbox.declare(cmd)
	opts.declare(cmd)
	flags.BoolVar(&opts.noCheck, "no-check", false, "do not start the server")
	_ = cmd.RegisterFlagCompletionFunc("transport", cobra.FixedCompletions(transports, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.MarkFlagDirname("cwd")
	return cmd
}

// complete checks the flags, and fills in the entry.
func (o *addOptions) complete(name string, target []string) (err error) {
	o.entry.Name = name
	if err := o.setTarget(target); err != nil {
		return err
	}
	if err := o.setTransport(); err != nil {
		return err
	}
	if err := o.sandbox.apply(&o.entry); err != nil {
		return err
	}
	remote := o.entry.URL != ""
	if remote && (o.env != nil || o.entry.Cwd != "") || !remote && o.headers != nil {
		return tool.Usagef("--env and --cwd are for a command, and --header for a URL")
	}
	if o.scope, err = o.chosen(); err != nil {
		return err
	}
	if o.entry.Env, err = pairs(o.env, "=", "--env takes NAME=value"); err != nil {
		return err
	}
	o.entry.Headers, err = pairs(o.headers, ":=", "--header takes 'Name: value'")
	return err
}

func (o *addOptions) setTarget(target []string) error {
	if o.entry.URL != "" {
		target = append([]string{o.entry.URL}, target...)
	}
	switch {
	case len(target) == 0 || target[0] == "":
		return tool.Usagef("give a name, and then a URL or a command; see `mcpbridge add --help`")
	case o.entry.URL == "" && !isURL(target[0]):
		o.entry.Command = target[0]
		o.entry.Args = target[1:]
	case len(target) > 1:
		return tool.Usagef("a server has one URL or a command, but %q follows the URL; take that out", target[1])
	default:
		o.entry.URL = target[0]
	}
	return nil
}

func (o *addOptions) setTransport() error {
	switch o.transport {
	case "":
	case "stdio":
		if o.entry.URL != "" {
			return tool.Usagef("--transport stdio needs a command; for a URL, leave it out")
		}
	case "http", "streamable-http", "sse":
		if o.entry.URL == "" {
			return tool.Usagef("--transport %s needs a URL such as https://…, not %q", o.transport, o.entry.Command)
		}
		if o.transport == "sse" {
			o.entry.Type = "sse"
		}
	default:
		return tool.Usagef("--transport takes stdio, http or sse, not %q", o.transport)
	}
	return nil
}

func (a *app) addServer(ctx context.Context, opts *addOptions) error {
	entry := opts.entry
	source := a.Source()
	target, base, err := targetToAdd(source, opts.scope)
	if err != nil {
		return err
	}
	if base != source.Dir {
		pinFiles(&entry, source, base == "")
	}
	err = a.change(target, entry.Named(), func() (edit.Change, error) { return edit.Add(target, entry) })
	if err != nil {
		return err
	}
	kit.Hint("Added %s to %s.", entry.Name, target)
	a.RecordPath(false)
	if opts.noCheck {
		return nil
	}
	return a.tryAndPin(ctx, target, entry)
}

func pairs(words []string, separators, usage string) (map[string]string, error) {
	table := make(map[string]string)
	for _, word := range words {
		at := strings.IndexAny(word, separators)
		if at <= 0 {
			return nil, tool.Usagef("%s", usage)
		}
		value := word[at+1:]
		if word[at] == ':' {
			value = strings.TrimSpace(value)
		}
		table[word[:at]] = value
	}
	return table, nil
}

func (a *app) remove() *cobra.Command {
	var where scopeFlags
	cmd := &cobra.Command{
		Use:               "remove NAME",
		Short:             "Remove a server from the config",
		Example:           "  mcpbridge remove files",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.CompleteServer,
		RunE: func(_ *cobra.Command, args []string) error {
			target, err := targetOf(a.Source(), args[0], where)
			if err == nil {
				err = a.change(target, nil, func() (edit.Change, error) { return edit.Remove(target, args[0]) })
			}
			if err == nil {
				kit.Hint("Removed %s from %s.", args[0], target)
			}
			return err
		},
	}
	where.declare(cmd)
	return cmd
}
