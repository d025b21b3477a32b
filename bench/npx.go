package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
)

// npxCache is npm's folder of a user who has run each published server before.
func npxCache() string { return filepath.Join(must(os.UserCacheDir()), "mcpbridge-tools", "npx") }

// pinned returns a package with its version in npm/package.json.
func pinned(npmPackage string) string {
	return npmPackage + "@" + gjson.GetBytes(readFile("npm/package.json"), "dependencies").Map()[npmPackage].Str
}

// fillNpxCache needs the network, which the agents and their servers do not get.
func fillNpxCache() {
	for _, server := range published {
		runBuildTool("npm", "exec", "--yes", "--silent", "--ignore-scripts", "--prefer-offline", "--prefix", os.TempDir(),
			"--cache", npxCache(), "--package", pinned(server.npmPackage), "--", "true")
	}
}

// useNpxCache has npx find the published servers without a network.
func (h *home) useNpxCache() {
	check(os.Symlink(npxCache(), h.path(".npm")))
	registry := must(exec.CommandContext(context.Background(), "npm", "config", "get", "registry").Output()) // the cache is by address
	check(os.WriteFile(h.path(".npmrc"), fmt.Appendf(nil, "offline=true\nregistry=%s", registry), 0o600))
}

// npxServers returns the entries that start the published servers with npx.
func (h *home) npxServers() object {
	servers := object{}
	for _, server := range published {
		args := npxArgs(server.npmPackage, server.command)
		servers[server.name] = object{"command": "npx", "args": args, "env": h.expand(server.env)}
	}
	return servers
}

func npxArgs(npmPackage string, command []string) []string {
	return append([]string{"-y", pinned(npmPackage)}, command[1:]...)
}

// expand fills in ${HOME}, which only mcpbridge would do itself.
func (h *home) expand(env object) object {
	expanded := object{}
	for name, value := range env {
		expanded[name] = strings.ReplaceAll(fmt.Sprint(value), "${HOME}", h.path(""))
	}
	return expanded
}

// agentHome returns a home in which Claude Code and Codex start the published servers with npx.
func (l *lab) agentHome() *home {
	h := l.newHome("mcpbridge", object{})
	h.seedMemory()
	h.useNpxCache()

	var codex strings.Builder
	for _, server := range published {
		args := npxArgs(server.npmPackage, server.command)
		fmt.Fprintf(&codex, "[mcp_servers.%s]\ncommand = \"npx\"\nargs = [\"%s\"]\n", server.name, strings.Join(args, `", "`))
		for name, value := range h.expand(server.env) {
			fmt.Fprintf(&codex, "env.%s = %q\n", name, value)
		}
	}
	l.write(h.name+"/.claude.json", object{"mcpServers": h.npxServers()})
	check(os.Mkdir(h.path(".codex"), 0o700))
	check(os.WriteFile(h.path(".codex/config.toml"), []byte(codex.String()), 0o600))
	return h
}
