package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
)

const unfinishedWord = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace

func (a *app) completeCall(
	cmd *cobra.Command, args []string, start string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return a.CompleteTool(cmd, args, start)
	}
	key, value, hasValue := strings.Cut(start, "=")
	if path, isFile := strings.CutPrefix(value, "@"); isFile {
		path = strings.TrimPrefix(path, base64Mark)
		return completeFile(strings.TrimSuffix(start, path), path)
	}
	var parameters []translate.Parameter
	for _, info := range a.Describe(cmd, args[0]) {
		parameters = translate.NewTool(info.Name, info.Listed).Signature()
	}
	reachable := keysToward(key, "", parameters)
	if hasValue {
		return completeValue(reachable, key, value)
	}
	return completeKey(reachable, start, args[1:]), unfinishedWord
}

// A dottedKey is a parameter under the key that names it on the command line.
type dottedKey struct {
	translate.Parameter
	key string
}

// keysToward returns the parameters, with the members of each object that typed has gone into.
func keysToward(typed, prefix string, parameters []translate.Parameter) []dottedKey {
	var keys []dottedKey
	for _, p := range parameters {
		key := prefix + p.Name
		if strings.HasPrefix(typed, key+".") {
			keys = append(keys, keysToward(typed, key+".", p.Members())...)
		}
		if kit.IsPrintable(key) && !strings.Contains(key, "=") {
			keys = append(keys, dottedKey{Parameter: p, key: key})
		}
	}
	return keys
}

func completeKey(keys []dottedKey, start string, given []string) []cobra.Completion {
	var words []cobra.Completion
	for _, k := range keys {
		isGiven := func(arg string) bool { return strings.HasPrefix(arg, k.key+"=") || strings.HasPrefix(arg, k.key+":=") }
		if !strings.HasPrefix(k.key, start) || slices.ContainsFunc(given, isGiven) {
			continue
		}
		word := k.key + "="
		if k.Members() != nil {
			word = k.key + "."
		}
		words = append(words, cobra.CompletionWithDesc(word, control.Summary(k.Keyword("description"))))
	}
	return words
}

// completeValue offers the values that the schema lists. Where it lists none, the shell may try file names.
func completeValue(keys []dottedKey, key, start string) ([]cobra.Completion, cobra.ShellCompDirective) {
	at := slices.IndexFunc(keys, func(k dottedKey) bool { return k.key == key })
	if at < 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var values []string
	for _, choice := range keys[at].Choices() {
		values = append(values, typedForm(choice))
	}
	if values == nil && keys[at].IsBoolean() {
		values = []string{"true", "false"}
	}
	if values == nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var words []cobra.Completion
	for _, value := range values {
		if strings.HasPrefix(value, start) && kit.IsPrintable(value) && !strings.HasPrefix(value, "@") {
			words = append(words, key+"="+value)
		}
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

// completeFile offers the files whose paths begin with start, each after prefix.
func completeFile(prefix, start string) ([]cobra.Completion, cobra.ShellCompDirective) {
	folder, begun := filepath.Split(start)
	entries, _ := os.ReadDir(folder + ".") // a folder that cannot be read offers nothing
	directive := cobra.ShellCompDirectiveNoFileComp
	var words []cobra.Completion
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, begun) || begun == "" && name[0] == '.' || !kit.IsPrintable(name) {
			continue
		}
		if info, err := os.Stat(folder + name); err == nil && info.IsDir() {
			name += "/"
			directive = unfinishedWord
		}
		words = append(words, prefix+folder+name)
	}
	return words, directive
}
