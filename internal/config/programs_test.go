package config_test

import (
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func loadWith(t *testing.T, content string) *loaded {
	return testkit.Must(loadFile(t, testkit.Write(t, t.TempDir()+"/c.json", content)))
}

func TestEntriesThatAreTheBridge(t *testing.T) {
	for command, refused := range map[string]bool{
		`["/opt/bin/mcpbridge", "mcp", "files"]`:                         true,
		`["mcpbridge", "--config", "x.json", "--json", "mcp"]`:           true,
		`["env", "A=1", "mcpbridge", "mcp"]`:                             true,
		`["go", "run", "example.com/mcpbridge/cmd/mcpbridge@v1", "mcp"]`: true,
		`["sh", "-c", "cd /tmp && exec 'mcpbridge' mcp --search"]`:       true,
		`["ssh", "host", "mcpbridge", "mcp"]`:                            false,
		`["sudo", "docker", "run", "-i", "mcpbridge", "mcp"]`:            false,
		`["npx", "server-filesystem", "/src/mcpbridge", "mcp"]`:          false,
		`["claude", "mcp", "serve"]`:                                     false,
	} {
		t.Run(command, func(t *testing.T) {
			cfg := loadWith(t, `{"mcpServers": {"s": {"command": `+command+`}}}`)
			testkit.Equal(t, cfg.Servers[0].Broken != nil, refused)
		})
	}
}

func TestBrowsersArePerClient(t *testing.T) {
	for entry, want := range map[string]bool{
		`"npx -y @playwright/mcp@latest --isolated"`:          true,
		`"npx chrome-devtools-mcp@latest"`:                    true,
		`"npx @modelcontextprotocol/server-puppeteer"`:        true,
		`"docker run -i mcr.microsoft.com/playwright/mcp:v1"`: true,
		`"docker run -i mcp/puppeteer"`:                       true,
		`"node /x/node_modules/@playwright/mcp/cli.js"`:       true,
		`"/x/.bin/playwright-mcp"`:                            true,
		`"/x/.bin/mcp-server-playwright"`:                     true,
		`"npx @playwright/mcp", "perClient": false`:           false,
		`"npx server-memory", "perClient": true`:              true,
		`"npx server-filesystem ./playwright"`:                false,
	} {
		t.Run(entry, func(t *testing.T) {
			cfg := loadWith(t, `{"mcpServers": {"s": {"command": `+entry+`}}}`)
			testkit.Equal(t, cfg.Servers[0].PerClient, want)
		})
	}
}

func TestOnlyAWholeTokenMatches(t *testing.T) {
	cfg := loadWith(t, `{"profiles": {"set": {"token": "${SET}"}, "empty": {"token": "x${EMPTY}"},
		"unset": {"token": "$NOT_SET"}, "none": {}}}`)
	tokens := testkit.Must(cfg.Tokens(caller("SET", "value")))
	testkit.Equal(t, tokens.ProfileOf("value"), "set")
	for _, token := range []string{"", "x", "valu", "$NOT_SET", "${NOT_SET}", "${SET}"} {
		testkit.Equal(t, tokens.ProfileOf(token), "")
	}
}
