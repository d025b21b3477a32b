package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/environ"
)

// Doubts names what may well be a mistake, and is too costly or too unsure to say with each command.
func (c *Config) Doubts(env *environ.Environment) []string {
	return append(c.missingProjects(), c.unexpandedValues(env)...)
}

func (c *Config) missingProjects() (doubts []string) {
	missing := bounded.Map(c.Projects, time.Second, func(p PrivateProject) bool {
		_, err := os.Stat(p.Folder)
		return errors.Is(err, fs.ErrNotExist)
	})
	for i, p := range c.Projects {
		if missing[i] {
			doubts = append(doubts, fmt.Sprintf("%s: project %q is no folder, so its servers and rules hold nowhere; "+
				"correct its path, or remove it", p.Path, p.Key))
		}
	}
	return doubts
}

var looksLikeReference = lazyRegexp(`^\$[A-Z_]+($|/)|\$\{\w+\}`)

func (c *Config) unexpandedValues(env *environ.Environment) (doubts []string) {
	for _, e := range c.programs {
		if e.EnvFile == "" {
			continue
		}
		x := e.expansion(c.resolver.valuesOf(env, e.place))
		variables := x.environment(Entry{EnvFile: x.expand(e.EnvFile)})
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			if looksLikeReference().MatchString(variables[name]) {
				doubts = append(doubts, fmt.Sprintf("%s: the $ in %s of %s is passed on as it is; "+
					`if it names a variable, move it to "env"`, e, name, e.EnvFile))
			}
		}
	}
	return doubts
}
