package spelling_test

import (
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/spelling"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestNearest(t *testing.T) {
	names := []string{"id", "tag", "path", "paths", "dryRun", "excludePatterns"}
	for word, want := range map[string]string{
		"dryrun":        "dryRun",
		"--dry-run":     "dryRun",
		"dryRn":         "dryRun",
		"ID":            "id",
		"tga":           "tag",
		"paht":          "path",
		"Paths":         "paths",
		"excludePatern": "excludePatterns",
		"ip":            "",
		"tab":           "",
		"port":          "",
		"":              "",
	} {
		t.Run(word, func(t *testing.T) { testkit.Equal(t, spelling.Nearest(word, names), want) })
	}
}

func TestSuspectTakesMoreThanNearest(t *testing.T) {
	names := []string{"env", "servers", "allow", "deny"}
	for word, want := range map[string]string{"srvrs": "servers", "allowed": "allow", "Deny": "deny", "diagnostics": ""} {
		if got := spelling.Suspect(word, names); got != want {
			t.Errorf("Suspect(%q) = %q, want %q", word, got, want)
		}
	}
}
