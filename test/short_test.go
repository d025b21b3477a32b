package test

import (
	"flag"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// slowFamilies are the files whose tests start many processes, or wait for timers. Without them and the tests
// that need other programs, `go test -short ./...` takes under a minute on two cores.
var slowFamilies = []string{
	"answers", "backpressure", "commandhooks", "connect", "control", "daemon", "directory", "fault", "health",
	"history", "hungmount_*", "idle", "inspect", "isolation", "lazy", "leaks", "login", "mcphttp_ending",
	"mcpstdio", "mcpstdio_life", "process", "profiles", "prompts", "providers", "real", "recorded", "restarted",
	"roots", "runscript", "sandbox_*", "scopes", "screen", "script", "secrets", "service", "shares", "sharing",
	"soak", "stuck", "success", "surroundings", "usage", "writes",
}

var testDeclaration = regexp.MustCompile(`(?m)^func (Test\w+)\(`)

// skipSlowFamilies leaves them out under -short, unless -run or -skip is given.
func skipSlowFamilies() {
	flag.Parse()
	skip := flag.Lookup("test.skip").Value
	if !testing.Short() || skip.String() != "" || flag.Lookup("test.run").Value.String() != "" {
		return
	}
	var names []string
	for _, family := range slowFamilies {
		for _, path := range testkit.Must(filepath.Glob(family + "_test.go")) {
			for _, match := range testDeclaration.FindAllStringSubmatch(testkit.Read(path), -1) {
				names = append(names, match[1])
			}
		}
	}
	_ = skip.Set("^(" + strings.Join(names, "|") + ")$")
}
