package config_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// Whatever a project says of profiles, trusted or not, the user's profile gets no wider.
func FuzzProfiles(f *testing.F) {
	for _, profiles := range []string{
		`{"ci":{"servers":["a","b"],"permissions":{"allow":["*"],"deny":["a__x"]},"limits":{"maxCost":9,"maxTurns":1}}}`,
		`{"ci":{"servers":null,"token":"${MY_KEY}","model":"m","request":{"top_k":1},"betas":["b"]},"//":1}`,
		`{"new":{"limits":{"runTime":"1m","retries":0},"token":"${EMPTY}"}}`,
		`{"ci":{"limits":{"maxCost":-1}}}`, `[]`,
	} {
		f.Add(profiles, true)
		f.Add(profiles, false)
	}
	dir := testkit.Must(filepath.EvalSymlinks(f.TempDir()))
	own := testkit.Write(f, dir+"/config.json", `{"mcpServers":{"a":{"command":"c"},"b":{"command":"c"}},"profiles":{"ci":
		{"servers":["a"],"permissions":{"deny":["a__y"]},"limits":{"maxCost":1,"maxTurns":5},"token":"own"}}}`)
	f.Fuzz(func(t *testing.T, profiles string, trusted bool) {
		content := `{"mcpServers":{},"profiles":` + profiles + `}`
		project := testkit.Write(t, dir+"/project/.mcp.json", content)
		state := store.Dir(t.TempDir())
		if trusted {
			testkit.Equal(t, trust(state, project, []byte(content)), nil)
		}
		source := config.Source{File: own, Project: project, Dir: filepath.Dir(project)}
		cfg, err := load(source, state, caller())
		if err != nil {
			testkit.Contains(t, err.Error(), ".mcp.json")
			return
		}
		ci := cfg.Profiles["ci"]
		hasOthers := ci.Servers == nil || slices.ContainsFunc(ci.Servers, func(name string) bool { return name != "a" })
		if hasOthers || len(ci.Permissions.Allow) > 0 || !slices.Contains(ci.Permissions.Deny, "a__y") || *ci.WrittenToken != "own" {
			t.Errorf("the profile is now %+v", ci)
		}
		if limits := ci.Ceilings; limits.MaxCost <= 0 || limits.MaxCost > 1 || limits.MaxTurns <= 0 || limits.MaxTurns > 5 {
			t.Errorf("its limits are now %+v", limits)
		}
		if !trusted && len(cfg.Profiles) != 1 {
			t.Errorf("a file that is not trusted has added a profile: %v", cfg.Profiles)
		}
	})
}
