package config

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/launcher"
)

var errOwnBridge = errors.New("it is `mcpbridge mcp`, the bridge itself, which would then call itself without end; " +
	"that entry belongs in an MCP client's config, so leave it out of this one")

// checkNotBridge refuses a command, to be run in dir, that is `mcpbridge mcp`.
func checkNotBridge(command string, args []string, dir string) error {
	if startsBridge(command, args, dir) {
		return errOwnBridge
	}
	isRunner := slices.Contains([]string{"go", "direnv", "mise", "asdf"}, filepath.Base(command))
	if !launcher.IsWrapper(command) && !launcher.IsShell(command) && !isRunner {
		return nil
	}
	words := launcher.Words(command, args)
	for i, word := range words {
		if name := filepath.Base(word); slices.Contains(containerTools, name) || slices.Contains(remoteTools, name) {
			return nil // a bridge there is another bridge
		}
		if startsBridge(word, words[i+1:], dir) {
			return errOwnBridge
		}
	}
	return nil
}

func startsBridge(program string, args []string, dir string) bool {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if args[0] == "--config" && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	return len(args) > 0 && args[0] == "mcp" && IsBridge(program, dir)
}

// IsBridge reports whether a command that starts in dir is mcpbridge.
func IsBridge(program, dir string) bool {
	name, _, _ := strings.Cut(filepath.Base(program), "@") // go run takes a version
	if name == "mcpbridge" {
		return true
	}
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = filepath.Join(dir, program)
	} else if found, err := exec.LookPath(program); err == nil {
		program = found
	}
	return filepath.Base(Resolved(program)) == "mcpbridge" || isThisCommand(program)
}

// isThisCommand reports whether path is the running mcpbridge under another name.
// A program that only imports the library may well have an mcp command of its own.
func isThisCommand(path string) bool {
	build, known := debug.ReadBuildInfo()
	self, err := os.Executable()
	if !known || err != nil || !strings.HasSuffix(build.Path, "/cmd/mcpbridge") {
		return false
	}
	ours, _ := os.Stat(self)
	theirs, _ := os.Stat(path)
	return os.SameFile(ours, theirs)
}
