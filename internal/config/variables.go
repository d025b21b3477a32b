package config

import (
	"maps"
	"os"
	"slices"
	"strings"
)

// Env is what a config is expanded with.
type Env struct {
	// Lookup gives a variable's value.
	Lookup func(name string) (value string, set bool)
	// Inherited is the PATH, HOME and the like for servers and hooks. Nil means this process's.
	Inherited map[string]string
	// Patient also waits for the files that entries name, if they may be missing only for a moment.
	Patient bool
}

// Environment returns the Env of this process.
func Environment() Env { return Env{Lookup: os.LookupEnv} }

// Variables returns this process's values of the variables that the config names.
func (c *Config) Variables() map[string]string { return valuesOf(slices.Collect(maps.Keys(c.Named))) }

var nameLike = lazyRegexp(`[A-Za-z_][\w-]*`)

// VariablesIn is [Config.Variables] for files that do not load: the values of
// all the variables that their text mentions. A broken edit thus does not let
// a caller run on another's credentials.
func VariablesIn(source Source) map[string]string {
	var names []string
	for _, path := range []string{source.File, source.Project} {
		content, _ := os.ReadFile(path)
		for _, word := range nameLike().FindAllString(string(content), -1) {
			names = append(names, word, strings.ToUpper(strings.ReplaceAll(word, "-", "_")))
		}
	}
	return valuesOf(names)
}

func valuesOf(names []string) map[string]string {
	values := make(map[string]string)
	for _, name := range names {
		if value, set := os.LookupEnv(name); set {
			values[name] = value
		}
	}
	return values
}
