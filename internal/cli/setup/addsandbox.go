package setup

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
)

// sandboxOptions are add's flags for confining the server. Each of them turns that on.
type sandboxOptions struct {
	on    bool
	rules config.Sandbox
}

func (o *sandboxOptions) declare(cmd *cobra.Command) {
	flags, files := cmd.Flags(), &o.rules.Filesystem
	flags.BoolVar(&o.on, "sandbox", false, "confine the server: none of your files, and no network")
	flags.StringArrayVar(&files.AllowRead, "allow-read", nil, "confine it, and let it read `path`; may be repeated")
	flags.StringArrayVar(&files.AllowWrite, "allow-write", nil, "confine it, and let it write `path`; may be repeated")
	flags.StringSliceVar(&o.rules.Network.AllowedDomains, "allow-host", nil,
		"confine it, and let it reach `host`; may be repeated")
}

func (o *sandboxOptions) apply(entry *config.Entry) error {
	files, hosts := o.rules.Filesystem, o.rules.Network.AllowedDomains
	allowed := slices.Concat(files.AllowRead, files.AllowWrite, hosts)
	switch {
	case !o.on && len(allowed) == 0:
		return nil
	case entry.URL != "":
		return tool.Usagef("a sandbox confines a command, and this server has a URL; leave out --sandbox and --allow-…")
	case slices.Contains(allowed, ""):
		return tool.Usagef("--allow-read, --allow-write and --allow-host need a value that is not empty")
	}
	var plainHosts config.Sandbox // the paths, and hosts with variables, are judged when they are expanded
	hasVariable := func(host string) bool { return strings.Contains(host, "$") }
	plainHosts.Network.AllowedDomains = slices.DeleteFunc(slices.Clone(hosts), hasVariable)
	if err := plainHosts.Check(); err != nil {
		return tool.Usagef("%w", err)
	}
	entry.Sandbox = &o.rules
	return nil
}
