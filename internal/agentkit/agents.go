package agentkit

import (
	"fmt"
	"path/filepath"
	"runtime"
)

// An Agent is a coding agent, at the version that test/agents pins.
type Agent struct {
	Name string // as `mcpbridge connect` knows it

	// Command returns the words that run one prompt, and the variables that they need, for the model at a URL.
	Command func(model string) (words, env []string)
}

// program returns a file of the installed packages. Their scripts, which would link the binaries into .bin, do not run.
func program(path string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "../../test/agents/node_modules", path)
}

var platform = "linux-" + map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]

// Claude is Claude Code, told to give its model each tool's definition.
var Claude = Agent{"claude", func(model string) (words, env []string) {
	words = []string{program("@anthropic-ai/claude-code-" + platform + "/claude"), "-p", "go"}
	return words, []string{
		"ANTHROPIC_BASE_URL=" + model, "ANTHROPIC_API_KEY=dummy", "ENABLE_TOOL_SEARCH=false",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1",
	}
}}

// ClaudeWaits are the variables that make Claude Code wait for its servers, however busy the machine is.
var ClaudeWaits = []string{"CLAUDE_CODE_MCP_STARTUP_WAIT_MS=120000", "MCP_TIMEOUT=120000"}

// Codex is run with a model that it does not know, since its own are told only the servers' names.
var Codex = Agent{"codex", func(model string) (words, env []string) {
	return []string{
		program(".bin/codex"), "exec", "--skip-git-repo-check", "-m", "mock", "-c", "model_provider=mock",
		"-c", fmt.Sprintf(`model_providers.mock={name="mock",base_url="%s/v1",wire_api="responses"}`, model),
		"-c", "check_for_update_on_startup=false", "-c", "analytics.enabled=false", "go",
	}, nil
}}

// Gemini is Gemini CLI. Its settings must choose "gemini-api-key" as security.auth.selectedType.
var Gemini = Agent{"gemini", func(model string) (words, env []string) {
	words = []string{program(".bin/gemini"), "-m", "gemini-2.5-pro", "--yolo", "-p", "go"}
	return words, []string{
		"GOOGLE_GEMINI_BASE_URL=" + model, "GEMINI_API_KEY=dummy",
		"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true",
	}
}}

// Opencode is opencode, on Anthropic's API.
var Opencode = Agent{"opencode", func(model string) (words, env []string) {
	words = []string{program("opencode-" + platform + "/bin/opencode"), "run", "-m", "anthropic/claude-sonnet-4-5", "go"}
	return words, []string{
		fmt.Sprintf(`OPENCODE_CONFIG_CONTENT={"provider":{"anthropic":{"options":{"baseURL":"%s/v1"}}}}`, model),
		"ANTHROPIC_API_KEY=dummy", "npm_config_offline=true",
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
	}
}}
