package config_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func tempDir(t *testing.T) string { return testkit.Must(filepath.EvalSymlinks(t.TempDir())) }

// withServer returns a config whose one server, s, has these members.
func withServer(members string) string { return `{"mcpServers":{"s":{` + members + `}}}` }

// firstEntry returns the first entry of a file in our own dialect, or its fault.
func firstEntry(t *testing.T, name, content string) string {
	path := testkit.Write(t, filepath.Join(t.TempDir(), name), content)
	entry := testkit.Must(config.Read(path)).Entries()[0]
	if entry.Fault != nil {
		return entry.Fault.Error()
	}
	return string(rawjson.Marshal(entry))
}

// expanded loads one server from the file at path, for a caller in /caller whose home is /home/u.
func expanded(t *testing.T, path, members string) mcpclient.Config {
	env := caller("HOME", "/home/u")
	source := config.Find(testkit.Write(t, path, withServer(members)), "/caller", nil, nil)
	server := testkit.Must(load(source, store.Dir(t.TempDir()), env)).Servers[0]
	testkit.Equal(t, server.Broken, nil)
	return server.Config
}

func TestABadEntryFailsAlone(t *testing.T) {
	for entry, cause := range map[string]string{
		`{"type":"http","url":""}`:                             `its "url" is empty; fill it in`,
		`{"url":"<your server>"}`:                              "must start with http",
		`"npx server"`:                                         "must be an object",
		`null`:                                                 "must be an object",
		`{"comand":"c"}`:                                       `did you mean "command"`,
		`{"command":"c","url":"http://h"}`:                     "has both",
		`{"command":"c","command":"d"}`:                        `the key "command" is given twice`,
		`{"command":"c | d"}`:                                  "is shell code",
		`{"command":"c","env":["A=1"]}`:                        `"env" must be an object`,
		`{"command":"c","enabled":"maybe"}`:                    `"enabled" must be true or false`,
		`{"command":"c","readOnly":["a["]}`:                    "not a valid glob",
		`{"command":"c","timeout":30}`:                         "has no unit",
		`{"command":"c","tools":["a"],"includeTools":["b"]}`:   "two lists",
		`{"url":"http://h","oauth":{"scopse":"a","scopes":7}}`: `"oauth.scopes" must be a list`,
		`{"url":"http://h","oauth":{"clientID":"a"}}`:          `did you mean "clientId"`,
		`{"url":"http://h","tls":{"key":"k.pem"}}`:             `no "cert"`,
		`{"command":"c","allowedPaths":[]}`:                    `"allowedPaths" restricts it`,
		`{"command":"c","allowNetwork":false}`:                 `"allowNetwork" restricts it`,
		`{"command":"c","files":{"denyWrite":["/"]}}`:          `"files" restricts it`,
		`{"command":"c","environment_id":"box"}`:               `"environment_id" restricts it`,
	} {
		t.Run(entry, func(t *testing.T) {
			got := summary(t, "c.json", `{"mcpServers":{"bad":`+entry+`,"good":{"command":"c"}}}`)
			bad, good, _ := strings.Cut(got, "\n")
			testkit.Contains(t, bad, `broken=DIR/c.json: server "bad": `, cause)
			testkit.Contains(t, good, "good: c", "broken=<nil>")
		})
	}
}

func TestRepeatedNames(t *testing.T) {
	alike := `{"mcpServers":{"s":{"command":"c"}},"servers":{"s":{"type":"stdio","command":"c"}}}`
	testkit.Contains(t, summary(t, "c.json", alike), "s: c", "broken=<nil>")
	rules := "{\"mcpServers\":{\"s\":{},\n\"s\":{}},\n\"permissions\":{\"deny\":[\"*\"],\"deny\":[]}}"
	testkit.Contains(t, summary(t, "c.json", rules), `line 3: the key "deny" is given twice`)
}

func TestUnknownKeysAreNamed(t *testing.T) {
	path := testkit.Write(t, t.TempDir()+"/c.json", `{"$schema":"x","colour":1,"mcpServers":{"_note":"text","s":{
		"url":"http://h","description":"d","icon":"i","gallery":true,"version":"1","_why":"w","alwaysAllow":[],
		"sandboxEnabled":false,"sandbox":{"denyRead":["/x"]},"autoApprove":["a"],"retries":3,"oauth":{"pkce":true}}}}`)
	cfg := testkit.Must(loadFile(t, path))
	testkit.Equal(t, len(cfg.Servers), 1)
	testkit.Equal(t, cfg.Servers[0].Broken, nil)
	testkit.Equal(t, len(cfg.Notices), 2)
	testkit.Contains(t, cfg.Notices[0].Text, `c.json: ignored, as not known: "colour";`)
	testkit.Contains(t, cfg.Notices[1].Text, `server "s": ignored, as not known: "oauth.pkce", "retries";`)
	testkit.Contains(t, fmt.Sprint(cfg.Remarks), `without effect here: "sandbox", "autoApprove"]`)
}

func TestOtherClientsKeys(t *testing.T) {
	for _, c := range []struct{ file, members, want string }{
		{".mcp.json", `"command":"c","timeout":600000`, `"timeout":"10m0s"`},
		{".mcp.json", `"command":"c","timeout":2000,"autoApprove":[]`, `"timeout":"2s"`},
		{".mcp.json", `"command":"c","timeout":60,"autoApprove":[]`, `"timeout":"1m0s"`},
		{".mcp.json", `"command":"c","timeout":60`, "60 has no unit"},
		{"c.json", `"command":"c","timeout":30000`, `"timeout":"30s"`},
		{"c.json", `"command":"c","timeout":3000`, "3000 has no unit"},
		{".mcp.json", `"command":"${CLAUDE_PROJECT_DIR}/c"`, `"command":"${workspaceFolder}/c"`},
		{"c.json", `"command":"npx -y 'a b'"`, `{"command":"npx","args":["-y","a b"]}`},
		{"c.json", `"command":"$HOME/bin/c"`, `{"command":"${userHome}/bin/c"}`},
		{"c.json", `"command":"/My Apps/c"`, `{"command":"/My Apps/c"}`},
		{"mcporter.json", `"command":"./c --stdio"`, `{"command":"./c","args":["--stdio"]}`},
		{"mcporter.json", `"baseUrl":"http://h","command":"c","auth":"oauth"`, `{"url":"http://h"}`},
		{"mcporter.json", `"baseUrl":"http://h","headers":{"K":"$env:A"}`, `{"K":"${A}"}`},
		{"c.json", `"base_url":"http://h","bearerTokenEnv":"A"`, `{"Authorization":"Bearer ${A}"}`},
		{"c.json", `"url":"http://h","oauth":{"scopes":"a b"}`, `"oauth":{"scopes":["a","b"]}`},
		{"c.json", `"url":"http://h","oauthRedirectUrl":"http://l/cb"`, `{"redirectUri":"http://l/cb"}`},
		{"c.json", `"url":"http://h","auth":{"CLIENT_ID":"i","scopes":["a"]}`, `{"clientId":"i","scopes":["a"]}`},
		{"c.json", `"url":"http://h","http_headers_helper":"h"`, `"headersHelper":"h"`},
		{"c.json", `"url":"http://h","clientCert":"c","clientKey":"k"`, `"tls":{"cert":"c","key":"k"}`},
		{"c.json", `"url":"http://h","requestOptions":{"caBundlePath":"a"}`, `"tls":{"ca":"a"}`},
		{"c.json", `"command":"c","env_vars":[{"name":"A"}]`, `"env":{"A":"${A:-}"}`},
		{"c.json", `"command":"c","tools":["*"]`, `{"command":"c"}`},
		{"c.json", `"command":"c","tools":[]`, `"includeTools":[]`},
		{"c.json", `"command":"c","allowedTools":["a"],"blockedTools":["b"]`, `["a"],"excludeTools":["b"]`},
		{"c.json", `"command":"c","toolFilter":{"include":["a"],"exclude":["b"]}`, `["a"],"excludeTools":["b"]`},
		{"c.json", `"command":"c","tools":{"a":{"approval_mode":"prompt"}}`, `"askTools":["a"]`},
		{"c.json", `"command":"c","isActive":false`, `"disabled":true`},
	} {
		t.Run(c.file+" "+c.members, func(t *testing.T) {
			testkit.Contains(t, firstEntry(t, c.file, withServer(c.members)), c.want)
		})
	}
}

func TestRestrictionsOutsideTheEntry(t *testing.T) {
	const (
		usual    = `"mcpServers":{"s":{"command":"c"}}`
		opencode = `"mcp":{"s":{"type":"local","command":["c"]}}`
		zed      = `"context_servers":{"s":{"command":"c"}}`
		gemini   = ".gemini/settings.json"
	)
	for _, c := range []struct{ file, servers, setting, want string }{
		{gemini, usual, `"tools":{"sandbox":"docker"}`, `"tools.sandbox" restricts it`},
		{gemini, usual, `"tools":{"exclude":["s__a","t__b","mcp_s_c"]}`, `"excludeTools":["a","c"]`},
		{gemini, usual, `"excludeMCPServers":["s"]`, `"disabled":true`},
		{"opencode.json", opencode, `"permission":{"s_a":"ask","t_*":"deny"}`, `"c","askTools":["a"]`},
		{"opencode.json", opencode, `"tools":{"*_delete":false}`, `"excludeTools":["*_delete"]`},
		{"zed.json", zed, `"agent":{"tool_permissions":{"tools":{"mcp:s:a":{"default":"deny"}}}}`,
			`"excludeTools":["a"]`},
		{".mcp.json", usual, `"disabledMcpjsonServers":["s"]`, `"disabled":true`},
		{".mcp.json", usual, `"deniedMcpServers":[{"serverCommand":["c"]}]`, `"disabled":true`},
		{".mcp.json", usual, `"allowedMcpServers":[{"serverName":"t"}]`, `"disabled":true`},
		{".mcp.json", usual, `"allowedMcpServers":[{"serverName":"s"}]`, `{"command":"c"}`},
		{".mcp.json", usual, `"permissions":{"deny":["mcp__s","mcp__t__a"]}`, `"excludeTools":["*"]`},
	} {
		t.Run(c.setting, func(t *testing.T) {
			testkit.Contains(t, firstEntry(t, c.file, "{"+c.servers+","+c.setting+"}"), c.want)
		})
	}
}

func TestTildes(t *testing.T) {
	for _, c := range []struct{ command, args, want string }{
		{"python3", `"~/s.py","~","--db=~/d","--sep=~","a~/b","~bob/x","\\~"`,
			"[/home/u/s.py /home/u --db=/home/u/d --sep=~ a~/b ~bob/x ~] /home/u/e"},
		{"bash", `"-lc","~/s.sh","~/arg"`, "[-lc ~/s.sh /home/u/arg] /home/u/e"},
		{"ssh", `"host","~/s.py"`, "[host ~/s.py] ~/e"},
		{"docker", `"run","-v","~/d:/d","--env-file=~/e","image","~/x"`,
			"[run -v /home/u/d:/d --env-file=/home/u/e image ~/x] ~/e"},
		{"sudo", `"/usr/bin/docker","exec","c","~/x"`, "[/usr/bin/docker exec c ~/x] ~/e"},
	} {
		t.Run(c.command, func(t *testing.T) {
			members := fmt.Sprintf(`"command":%q,"args":[%s],"env":{"E":"~/e"}`, c.command, c.args)
			server := expanded(t, t.TempDir()+"/c.json", members)
			testkit.Equal(t, fmt.Sprintf("%v %s", server.Args, server.Env["E"]), c.want)
		})
	}
}

func TestAHelperGetsVariablesThroughItsEnvironment(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", tempDir(t))
	server := expanded(t, config.OwnFile(),
		`"url":"http://h","headersHelper":"./h $MY_KEY ${env:PROBE_TOKEN} ${UNSET:-d} $HOME $OWN","env":{"OWN":"1"}`)
	testkit.Equal(t, server.HeadersHelper, "./h $MY_KEY ${PROBE_TOKEN} ${UNSET:-d} $HOME $OWN")
	testkit.Equal(t, fmt.Sprint(server.Env), "map[MY_KEY:k3y OWN:1 PROBE_TOKEN:probe-token]")
	testkit.Equal(t, server.Dir, filepath.Dir(config.OwnFile()))
}

func TestCertificatesAndRedirectAreExpanded(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", tempDir(t))
	dir := tempDir(t)
	server := expanded(t, dir+"/.vscode/mcp.json", `"url":"https://h",
		"tls":{"ca":"ca.pem","cert":"~/c.pem","key":"/${MY_KEY}.pem"},
		"oauth":{"redirectUri":"http://localhost:${PORT:-81}/cb"}`)
	testkit.Equal(t, server.TLS, mcpclient.TLS{CA: dir + "/ca.pem", Cert: "/home/u/c.pem", Key: "/k3y.pem"})
	testkit.Equal(t, server.OAuth.RedirectURI, "http://localhost:81/cb")

	own := expanded(t, config.OwnFile(), `"url":"https://h","tls":{"ca":"ca.pem"}`)
	testkit.Equal(t, own.TLS.CA, filepath.Dir(config.OwnFile())+"/ca.pem")
}

func TestAPluginsRootIsItsFolder(t *testing.T) {
	dir := tempDir(t)
	testkit.Write(t, dir+"/.claude-plugin/plugin.json", "{}")
	local := expanded(t, dir+"/.mcp.json", `"command":"${CLAUDE_PLUGIN_ROOT}/c"`)
	testkit.Equal(t, local.Command, dir+"/c")
	remote := expanded(t, dir+"/.mcp.json", `"url":"http://h","headersHelper":"${CLAUDE_PLUGIN_ROOT}/h"`)
	testkit.Equal(t, remote.Env["CLAUDE_PLUGIN_ROOT"], dir)
}

func TestEarlierTrustRunsNoHelper(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	dir := tempDir(t)
	content := withServer(`"url":"http://h","headersHelper":"./h"`)
	state := store.Dir(t.TempDir())
	testkit.Equal(t, trust(state, testkit.Write(t, dir+"/.mcp.json", content), []byte(content)), nil)
	cfg := testkit.Must(load(config.Find("", dir, nil, nil), state, caller()))
	testkit.Contains(t, fmt.Sprint(cfg.Notices), "not trusted (servers: s)")
}
