//go:build agents

// Package agents runs Claude Code, Codex, Gemini CLI and opencode with and without the bridge, and Python programs on its endpoint.
// It needs the build tag agents, and the packages that .ci/run installs for it.
package agents

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/agentkit"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// binary is the mcpbridge under test.
var binary string

func TestMain(m *testing.M) {
	if !agentkit.IsOffline() {
		if err := agentkit.Offline(os.Args[1:]...); err != nil {
			log.Fatal(err)
		}
		return
	}
	dir := testkit.Must(os.MkdirTemp("", "mcpbridge-bin"))
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "mcpbridge")
	build := exec.CommandContext(context.Background(), "go", "build", "-C", testkit.Root(), "-o", binary, "./cmd/mcpbridge")
	if out, err := build.CombinedOutput(); err != nil {
		log.Panicf("%v: %s", err, out)
	}
	m.Run()
}
