package clients

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// stub returns what takes the place of a client's entry, once the bridge has that as server.
func (b Bridge) stub(client string, original json.RawMessage, server server) json.RawMessage {
	e := config.Entry{Command: b.Program, Args: []string{"mcp", server.Name}, Env: b.pins()}
	if server.EnforcedBy == client {
		e.Env[config.ClientVariable] = client
	}
	if server.project != "" {
		e.Env[config.ProjectVariable] = server.project
	}
	if strings.HasPrefix(server.Name, "-") {
		e.Args = []string{"mcp", "--", server.Name}
	}
	if client == codex || client == gemini { // the others pass on all that they have
		names := server.Named()
		if server.URL != "" { // the client itself went through the proxy
			names = slices.AppendSeq(names, maps.Keys(proc.Settings(nil)))
		}
		for _, name := range names {
			e.Env[name] = "${" + name + "}"
		}
	}
	if client == "vscode" || client == "cursor" { // only the editor knows its answers and its folder
		for _, input := range regexp.MustCompile(`\$\{input:[^}]+\}`).FindAllString(string(original), -1) {
			for _, name := range (config.Entry{Command: input}).Named() {
				e.Env[name] = input
			}
		}
		if strings.Contains(string(original), "${workspaceFolder") {
			e.Args = slices.Insert(e.Args, len(e.Args), "--dir", "${workspaceFolder}")
		}
	}
	spelt, _ := spell(client, e, nil)
	entry := rawjson.Parse(original)
	for _, key := range serverKeys {
		if value := spelt.Get(key); value != nil {
			entry.Set(key, value)
		} else {
			entry.Take(key)
		}
	}
	return withType(client, entry.JSON())
}

// pins returns the variables that find this bridge's config, state and socket, where those are not the usual ones.
func (b Bridge) pins() map[string]string {
	pins := make(map[string]string)
	for name, usual := range map[string]string{
		"XDG_CONFIG_HOME": filepath.Join(config.Home(), ".config"),
		"XDG_STATE_HOME":  filepath.Join(config.Home(), ".local/state"),
		"XDG_CACHE_HOME":  filepath.Join(config.Home(), ".cache"),
		"XDG_RUNTIME_DIR": fmt.Sprint("/run/user/", os.Getuid()),
	} {
		if dir := os.Getenv(name); filepath.IsAbs(dir) && filepath.Clean(dir) != usual {
			pins[name] = dir
		}
	}
	if b.Source.Explicit {
		pins["MCPBRIDGE_CONFIG"] = b.Source.File
	}
	if b.Socket != "" {
		pins["MCPBRIDGE_SOCKET"] = b.Socket
	}
	return pins
}

// Inherits reports whether the client's servers have its variables without naming them.
func Inherits(client string) bool { return dialects[client].inherits || client == gemini }

// adoptVariables has an entry name those of this shell's variables that start with its own name or its package's.
func adoptVariables(client string, e *config.Entry) {
	if !Inherits(client) || e.Command == "" || e.EnvFile != "" { // they would hide the file's
		return
	}
	names := e.Name
	for _, word := range append([]string{e.Command}, e.Args...) {
		if word = filepath.Base(word); strings.Contains(word, "mcp") || strings.HasPrefix(word, "server-") {
			names += " " + word
		}
	}
	words := regexp.MustCompile(`[A-Z][A-Z0-9]+`).FindAllString(strings.ToUpper(names), -1)
	notItsOwn := strings.Fields("MCP MCPBRIDGE SERVER ANTHROPIC CLAUDE GEMINI OPENCODE CURSOR VSCODE NODE NPM XDG LC LD")
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		prefix, _, divided := strings.Cut(name, "_")
		_, given := e.Env[name]
		withheld := client == gemini && safetext.CredentialName(name)
		belongs := divided && slices.Contains(words, prefix) && !slices.Contains(notItsOwn, prefix)
		if belongs && !given && !withheld && config.IsVariableName(name) {
			e.Env[name] = "${" + name + ":-}"
		}
	}
}

// misread says why the bridge would not give a server the values that its client does, or returns "".
func misread(client string, e config.Entry, written json.RawMessage) string {
	system := []string{"HOME", "PATH", "USER", "SHELL", "TMPDIR"}
	for _, name := range e.Named() {
		isText := regexp.MustCompile(`\$\{?` + regexp.QuoteMeta(name) + `\b`).Match(written)
		if isText && dialects[client].unknown == "${" {
			return "the bridge would take its text $" + name + " for a variable"
		}
		if slices.Contains(system, name) && strings.Contains(strings.ToUpper(string(written)), "${INPUT:"+name+"}") {
			return "its input would take the place of the variable " + name
		}
	}
	return ""
}

// allowUnset makes the variables that this shell lacks optional, for a client that takes those for empty.
func allowUnset(client string, e *config.Entry) {
	if client != opencode && client != "vscode" && client != "cursor" {
		return
	}
	for _, name := range e.Named() {
		if _, set := os.LookupEnv(name); !set {
			e.EachText(func(text *string, _ int) { *text = strings.ReplaceAll(*text, "${env:"+name+"}", "${"+name+":-}") })
		}
	}
}
