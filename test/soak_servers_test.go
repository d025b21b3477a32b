package test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	// installedServer is an npx entry, and connectedServer one that `connect` has moved from a client.
	installedServer = "installed"
	connectedServer = "moved"
)

// Each scope has its own copy of each, but for "shared", and each MCP client its own "own".
// The profile "ci" does not have "shared".
var soakServers = []string{"local", "own", "shared", installedServer, connectedServer}

func (s *soak) ledger(name string) object {
	return s.withParts(name, "-ledger", name, "-hold", "answer")
}

// editConfig writes a config in which those servers' entries differ from the last time.
func (s *soak) editConfig(changed ...string) {
	s.edits++
	servers := map[string]object{
		"local":         set(s.ledger("local"), "cwd", "."),
		"own":           set(set(s.ledger("own"), "cwd", "."), "perClient", true),
		"shared":        set(s.ledger("shared"), "cwd", s.home),
		installedServer: set(s.packaged(s.ledger(installedServer)), "cwd", "."),
	}
	if s.connectedArgs != nil {
		servers[connectedServer] = testkit.Decode[object](s.t, valueIn(s.config, "mcpServers", connectedServer))
	}
	for _, name := range changed {
		servers[name]["env"] = object{"EDIT": fmt.Sprint(s.edits)}
	}
	ci := object{"servers": []string{"local", "own", installedServer, connectedServer}, "token": "the-ci-token"}
	s.configure(testkit.Decode[object](s.t, encode(servers)), object{
		"permissions":     soakRules,
		"waitForApproval": true,
		"limits":          object{"idle": soakIdle.String(), "approval": soakApprovalLimit.String()},
		"profiles":        object{"ci": ci},
	})
}

// startRegistry serves a package whose program runs its arguments.
func (s *soak) startRegistry() {
	s.version = "1.0.0"
	s.registry = newPackageRegistry(s.t, s.version)
	s.registry.extra = map[string]string{"main.js": "#!/bin/sh\nexec \"$@\"\n"}
	s.registry.serveNPM(s.user)
}

// packaged has the package start an entry's program, if this machine has npx.
func (s *soak) packaged(entry object) object {
	if _, err := exec.LookPath("npx"); err != nil {
		return entry
	}
	args := []string{"-y", "keeper@" + s.version, entry["command"].(string)}
	return object{"command": "npx", "args": append(args, entry["args"].([]string)...)}
}

func (s *soak) updatePackage(*rand.Rand) {
	s.version = fmt.Sprint("1.0.", s.edits)
	s.registry.publish(s.version)
	s.editConfig()
}

func (s *soak) damageInstallations(*rand.Rand) {
	for _, path := range testkit.Must(filepath.Glob(s.home + "/.npm/_npx/*/node_modules/keeper/main.js")) {
		_ = os.Remove(path) // npm may be replacing it
	}
}

// connectClient moves a client's server into the bridge, and notes what the client now starts.
func (s *soak) connectClient() {
	servers := object{connectedServer: s.ledger(connectedServer)}
	path := testkit.Write(s.t, s.home+"/.gemini/settings.json", encode(object{"mcpServers": servers}))
	s.start("connect", "gemini", "--yes").exits(0, "Moved 1")
	args := valueIn(path, "mcpServers", connectedServer, "args")
	testkit.Equal(s.t, json.Unmarshal([]byte(args), &s.connectedArgs), nil)
}

func (s *soak) reconnectClient(*rand.Rand) {
	s.ok("disconnect", "gemini", "--yes")
	s.start("connect", "gemini", "--yes").exits(0, "Moved 1")
}
