// Package test uses the built binary as a user would.
package test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// binDir holds the binary under test.
var binDir string

func TestMain(m *testing.M) {
	fakemcp.Main()
	testkit.FindSystemTools()
	testkit.OverlapWaits()
	if signal.Ignored(os.Interrupt) { // as in a shell's background job; commands must not inherit that
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	if len(os.Args) > 2 && os.Args[1] == adapterMode {
		runAdapter(os.Args[2])
	}
	skipSlowFamilies()
	binDir = testkit.Must(os.MkdirTemp("", "mcpbridge-bin"))
	defer os.RemoveAll(binDir)
	flags := []string{"build", "-o", binDir}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
	}
	if out, err := tool(testkit.Root(), "go", append(flags, "./cmd/mcpbridge")...); err != nil {
		panic(out)
	}
	m.Run()
}

// tool runs a build tool, which needs this machine's settings but no API key.
func tool(dir, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(context.Background(), name, args...)
	cmd.Dir, cmd.Env = dir, slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "ANTHROPIC_") })
	out, err := cmd.CombinedOutput()
	return fmt.Sprint(string(out), err), err
}

// missing skips a test for want of a program, except in CI, which installs them all.
func missing(t *testing.T, why string) {
	t.Helper()
	testkit.Needs(t, errors.New(why))
}

// need skips a test without its programs, and under -short.
func need(t *testing.T, programs ...string) {
	t.Helper()
	testkit.Slow(t)
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			missing(t, program+" is not installed")
		}
	}
}

var npmDir = filepath.Join(testkit.Root(), "test", "npm")

var installNPM = sync.OnceValue(func() string {
	if _, err := tool(npmDir, "node", "-e", `process.exit(process.features.typescript ? 0 : 1)`); err != nil {
		return "Node 24 is not installed"
	}
	stamp, lock := filepath.Join(npmDir, "node_modules", ".installed"), testkit.Read(filepath.Join(npmDir, "package-lock.json"))
	if testkit.Read(stamp) != lock {
		if out, err := tool(npmDir, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"); err != nil {
			return "npm ci failed: " + out
		}
		_ = os.WriteFile(stamp, []byte(lock), 0o600)
	}
	return ""
})

// npm installs the pinned packages, and returns the path of one of their programs.
func npm(t *testing.T, program string) string {
	t.Helper()
	testkit.Slow(t)
	if why := installNPM(); why != "" {
		missing(t, why)
	}
	return filepath.Join(npmDir, "node_modules", ".bin", program)
}
