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
