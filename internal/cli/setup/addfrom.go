package setup

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/market"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/secret"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// addFrom is add for a server of the registry, or a bundle.
func (a *app) addFrom(ctx context.Context, opts *addOptions, name string, target []string) (err error) {
	entry := &opts.entry
	if opts.from == "" || len(target) > 0 || entry.URL != "" || entry.Cwd != "" || opts.headers != nil {
		return tool.Usagef("--from takes a name or a file, and no command, URL, --cwd or --header; give values with --env")
	}
	if opts.scope, err = opts.chosen(); err != nil {
		return err
	}
	cfg, err := a.Load()
	if a.Source().Explicit && errors.Is(err, fs.ErrNotExist) { // add will make it
		cfg = new(config.Config)
	} else if err != nil {
		return err
	}
	stored, err := a.State.Secrets()
	if err != nil {
		return err
	}
	secrets := newSecrets{name, slices.AppendSeq(cfg.Named, maps.Keys(stored)), make(map[string]string)}
	entry.Name = name
	form := market.NewForm(entry)
	form.Tell, form.NameSecret = kit.Hint, secrets.name
	if terminal.Is(os.Stdin) {
		form.Ask = askInput
	}
	if err := opts.fillIn(ctx, form, cmp.Or(market.Registry(cfg.Registry), market.Official)); err != nil {
		return tool.Usagef("%s was not added: %w", name, err)
	}
	showEntry(*entry, form.Optional)
	if err := a.State.AddSecrets(secrets.values); err != nil {
		return err
	}
	err = a.addServer(ctx, opts)
	for _, variable := range slices.Sorted(maps.Keys(secrets.values)) {
		if err == nil {
			kit.Hint("Its secret is stored as %s.", variable)
		} else if _, failed := a.State.RemoveSecret(variable); failed != nil {
			err = errors.Join(err, failed)
		}
	}
	return err
}

// fillIn completes the entry, and unpacks any bundle that it runs.
func (o *addOptions) fillIn(ctx context.Context, form *market.Form, registry market.Registry) error {
	for _, word := range o.env {
		name, value, _ := strings.Cut(word, "=")
		if !isAssignment(word) {
			return errors.New("--env takes NAME=value")
		}
		form.Give(name, value)
	}
	if err := form.From(ctx, registry, o.from, o.transport); err != nil {
		return err
	}
	if err := o.sandbox.apply(&o.entry); err != nil || form.Bundle == nil {
		return err
	}
	if rules := o.entry.Sandbox; rules != nil && o.entry.Command == "uv" { // it installs into that folder
		rules.Filesystem.AllowWrite = append(rules.Filesystem.AllowWrite, o.entry.Cwd)
	} else if rules != nil {
		rules.Filesystem.AllowRead = append(rules.Filesystem.AllowRead, o.entry.Cwd)
	}
	return form.Bundle.Unpack()
}

// newSecrets are those of one server, until they are stored.
type newSecrets struct {
	server string
	taken  []string
	values map[string]string
}

// name returns a variable that nothing else gives or reads.
func (s newSecrets) name(input, value string) string {
	base := market.Key(s.server + "_" + input)
	first, _, _ := strings.Cut(base, "_")
	if !config.IsVariableName(base) || slices.Contains(strings.Fields("ANTHROPIC AWS AZURE GOOGLE MCPBRIDGE"), first) {
		base = "MCP_" + base // the bridge's own credentials are looked for under such names
	}
	for name, count := base, 2; ; name, count = fmt.Sprint(base, "_", count), count+1 {
		_, exported := os.LookupEnv(name)
		if !exported && !slices.Contains(s.taken, name) && cmp.Or(s.values[name], value) == value {
			s.values[name] = value
			return name
		}
	}
}

func askInput(in market.Input) (values []string, err error) {
	if in.Description != "" {
		kit.Hint("%s", safetext.Cut(safetext.Line(in.Description), 300))
	}
	for {
		prompt := market.Key(in.Name)
		if in.Choices != nil {
			prompt += safetext.Line(fmt.Sprintf(" %q", in.Choices))
		}
		if !in.Required || values != nil {
			prompt += " (Enter for none)"
		}
		var line []byte
		if in.Secret {
			line, err = terminal.ReadHidden(prompt+" (hidden): ", secret.MaxBytes)
		} else {
			fmt.Fprint(os.Stderr, prompt+": ")
			line, _, err = bufio.NewReader(os.Stdin).ReadLine()
		}
		values = append(values, string(line))
		if err != nil || len(line) == 0 || !in.Repeated {
			return values, err
		}
	}
}

func showEntry(entry config.Entry, optional []string) {
	words := []string{"It will run:"}
	if entry.URL != "" {
		words = []string{"It will connect to:"}
	}
	for _, word := range append([]string{cmp.Or(entry.URL, entry.Command)}, entry.Args...) {
		words = append(words, kit.ShellWord(word))
	}
	kit.Hint("%s", safetext.Exact(strings.Join(words, " ")))
	for _, table := range []map[string]string{entry.Env, entry.Headers} {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			kit.Hint("  with %s", safetext.Exact(name+"="+table[name]))
		}
	}
	if optional != nil {
		kit.Hint("It also takes, with --env: %s.", strings.Join(lists.Distinct(optional), ", "))
	}
}
