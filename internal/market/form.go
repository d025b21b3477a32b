package market

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// An Input is a value that a server takes, in the registry's format.
type Input struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Required    bool     `json:"isRequired"`
	Secret      bool     `json:"isSecret"`
	Repeated    bool     `json:"isRepeated"`
	Format      string   `json:"format"`
	Choices     []string `json:"choices"`
	Default     string   `json:"default"`
	// Value, if there is one, is fixed but for its {variables}.
	Value     string           `json:"value"`
	Variables map[string]Input `json:"variables"`
	// Type and Hint are an argument's.
	Type string `json:"type"`
	Hint string `json:"valueHint"`
}

// A Form fills in one entry with the user's values. It stores nothing.
type Form struct {
	Entry *config.Entry
	// Ask gets an input's values from a person. It is nil if there is none.
	Ask func(Input) ([]string, error)
	// Tell shows a line.
	Tell func(format string, args ...any)
	// NameSecret keeps a secret value, and returns the name of the variable that will give it.
	NameSecret func(input, value string) string

	// Bundle is what the entry needs unpacked, or nil.
	Bundle *Bundle
	// Optional names the inputs that were left without a value.
	Optional []string

	given   map[string][]string // the user's values, by [Key]
	unused  []string            // the names given that no input has
	missing []string
	err     error
}

// NewForm returns a form for an entry that has its name.
func NewForm(entry *config.Entry) *Form {
	entry.Env, entry.Headers = make(map[string]string), make(map[string]string)
	return &Form{Entry: entry, given: make(map[string][]string)}
}

// Give adds a value, which is then not asked for.
func (f *Form) Give(name, value string) {
	f.given[Key(name)] = append(f.given[Key(name)], value)
	f.unused = append(f.unused, name)
}

// From fills in the entry from an .mcpb file, or else from a registry's NAME or NAME@VERSION.
// transport is "" or what add's flag takes.
func (f *Form) From(ctx context.Context, registry Registry, source, transport string) error {
	if ending := strings.ToLower(filepath.Ext(source)); ending == ".mcpb" || ending == ".dxt" {
		return f.fromFile(source)
	}
	listing, err := registry.get(ctx, source)
	if err != nil {
		return err
	}
	if listing.Deprecated() {
		f.Tell("Its publisher has deprecated it.")
	}
	return f.fromServer(ctx, registry, listing.Server, transport)
}

// Key spells a name as a variable's, so that --db-url and DB_URL are one.
func Key(name string) string {
	return strings.Trim(regexp.MustCompile(`[^A-Z0-9]+`).ReplaceAllString(strings.ToUpper(name), "_"), "_")
}

// literal returns what a config must say for that very text. It has several ways to name a variable, each with a $.
func literal(text string) string { return strings.ReplaceAll(text, "$", "${dollar}") }

// values returns an input's values as a config says them: the user's, or else the defaults, which are in that form.
func (f *Form) values(in Input, defaults ...string) (texts []string) {
	key := Key(in.Name)
	f.unused = slices.DeleteFunc(f.unused, func(name string) bool { return Key(name) == key })
	isText := in.Choices == nil && in.Format != "number" && in.Format != "boolean"
	in.Secret = in.Secret || isText && safetext.CredentialName(in.Name)
	defaults = withoutEmpty(defaults)
	if _, given := f.given[key]; !given && len(defaults) > 0 {
		return defaults
	} else if !given && f.Ask != nil && f.err == nil && (in.Required || in.Secret) {
		f.given[key], f.err = f.Ask(in)
	}
	for _, value := range withoutEmpty(f.given[key]) {
		texts = append(texts, f.text(in, value))
	}
	switch {
	case len(texts) > 1 && !in.Repeated:
		f.fail("%q takes one value; give it once", in.Name)
	case texts == nil && in.Required:
		f.missing = append(f.missing, "--env "+key+"=…")
	case texts == nil:
		f.Optional = append(f.Optional, key)
	}
	return texts
}

func withoutEmpty(texts []string) []string {
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" })
}

// text returns what a config says for a value of the user's.
func (f *Form) text(in Input, value string) string {
	if regexp.MustCompile(`^\$\{[A-Za-z_]\w*\}$`).MatchString(value) {
		return value
	}
	if in.Choices != nil && !slices.Contains(in.Choices, value) {
		f.fail("%q takes one of %q", in.Name, in.Choices)
	}
	if in.Format == "boolean" && value != "true" && value != "false" {
		f.fail("%q takes true or false", in.Name)
	}
	if _, err := strconv.ParseFloat(value, 64); err != nil && in.Format == "number" {
		f.fail("%q takes a number", in.Name)
	}
	if path, err := filepath.Abs(config.WithHome(value)); err == nil && in.Format == "filepath" {
		value = path
	}
	// Publishers often forget to mark a database's address.
	holdsPassword := regexp.MustCompile(`(?i)://[^/]*:.*@|:.+@(tcp|unix)\(|(password|pwd|token|key|secret)\s*=`)
	if in.Secret || holdsPassword.MatchString(value) {
		return "${" + f.NameSecret(in.Name, value) + "}"
	}
	return literal(value)
}

// fill returns a template as a config says it. The pattern's group is a placeholder's name, which lookup may know.
// whole is false if one has no value.
func (f *Form) fill(template, pattern string, lookup func(name string) ([]string, bool)) (text string, whole bool) {
	whole = true
	done := 0
	for _, at := range regexp.MustCompile(pattern).FindAllStringSubmatchIndex(template, -1) {
		values, known := lookup(template[at[2]:at[3]])
		if !known {
			continue
		}
		if len(values) > 1 {
			f.fail("%q has room for only one value; give it once", template)
		}
		text += literal(template[done:at[0]]) + cmp.Or(values...)
		whole = whole && len(values) > 0
		done = at[1]
	}
	return text + literal(template[done:]), whole
}

// addOwnVariables gives a command what is left of --env.
func (f *Form) addOwnVariables() {
	for _, name := range slices.Clone(f.unused) {
		f.Tell("It does not ask for %s, and gets that as a variable.", name)
		f.Entry.Env[name] = cmp.Or(f.values(Input{Name: name})...)
	}
}

// fail keeps the first fault.
func (f *Form) fail(format string, args ...any) { f.err = cmp.Or(f.err, fmt.Errorf(format, args...)) }

func (f *Form) fault() error {
	if f.err == nil && f.missing != nil {
		slices.Sort(f.missing)
		return errors.New("it needs " + strings.Join(slices.Compact(f.missing), " "))
	}
	return f.err
}
