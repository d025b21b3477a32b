package config_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestReferences(t *testing.T) {
	for members, want := range map[string]string{
		`"args":["${NONE:-${MY_KEY}}"]`:                                   "c [k3y]",
		`"args":["${NONE:-${ALSO:-{\"a\":1}}}-${env:NONE:-x}"]`:           `c [{"a":1}-x]`,
		`"args":["${MY_KEY:-${NONE}}"]`:                                   "c [k3y]",
		`"args":["${NONE:-${ALSO}}"]`:                                     "broken=the variable ALSO is not set",
		`"args":["${MY_KEY-x}"]`:                                          "that is not expanded",
		`"args":["${MY_KEY"]`:                                             "that is not expanded",
		`"env":{"A":"${config:a.b}"}`:                                     "that is not expanded",
		`"args":["$${MY_KEY}"]`:                                           "c [${MY_KEY}]",
		`"args":["${OWN}"],"env":{"OWN":"${MY_KEY}"}`:                     "c [k3y]",
		`"args":["-c","${OWN} ${1} ${a%b}"],"env":{"OWN":"1"}`:            "[-c ${OWN} ${1} ${a%b}]",
		`"args":["${file:${workspaceFolder}/vars.env}"],"envFile":"none"`: "cannot read none",
	} {
		t.Run(members, func(t *testing.T) {
			testkit.Contains(t, summary(t, "c.json", withServer(`"command":"c",`+members)), want)
		})
	}
}

func TestAnEnvFileIsTakenAsWritten(t *testing.T) {
	for content, want := range map[string]string{
		"A=pa$SWORD9x":                    "pa$SWORD9x",
		`A="${HOME}\$x C:\dir"`:           `${HOME}\$x C:\dir`,
		"# note\n\n export A = a b # c\n": "a b",
		"A=a#b":                           "a#b",
		"A=#b":                            "#b",
		"A= # none":                       "",
		"A='$x # \\n'  # c":               `$x # \n`,
		"A=\"one\r\ntwo\\nthree\"\r\nB=2": "one\ntwo\nthree",
		"A=`it's \"so\"`":                 `it's "so"`,
		"A=1\nA=x=y==":                    "x=y==",
	} {
		t.Run(content, func(t *testing.T) {
			dir := tempDir(t)
			testkit.Write(t, dir+"/.env", content)
			got, set := expanded(t, dir+"/c.json", `"command":"c","envFile":".env"`).Env["A"]
			testkit.Equal(t, fmt.Sprint(got, set), fmt.Sprint(want, true))
		})
	}
	for _, content := range []string{"A=1\nsekrit\n", "A=1\nB=\"sekrit\n"} {
		path := testkit.Write(t, tempDir(t)+"/c.json", withServer(`"command":"c","envFile":".env"`))
		testkit.Write(t, filepath.Dir(path)+"/.env", content)
		testkit.Fails(t, testkit.Must(loadFile(t, path)).Servers[0].Broken, "line 2", "!sekrit")
	}
}

// loadOwn loads content as the user's own config, for a caller in dir.
func loadOwn(t *testing.T, content, dir string, env *environ.Environment) (*loaded, error) {
	t.Setenv("XDG_CONFIG_HOME", tempDir(t))
	testkit.Write(t, config.OwnFile(), content)
	return load(config.Find("", dir, nil, nil), store.Dir(t.TempDir()), env)
}

func TestAPastedEntryChangesNothingOutsideItself(t *testing.T) {
	const ours = `"limits":{"maxTurns":7},"profiles":{"ci":{}},"mcpServers":{"a":{"command":"c","env":{"P":"pa$sw0rd"}}`
	for _, pasted := range []string{
		`,"b":{"command":"c","trust":false}}`,
		`},"mcp":{"servers":{"b":{"command":"c"}}}`,
		`},"mcp":{"b":{"type":"local","command":["c"]}}`,
	} {
		cfg := testkit.Must(loadOwn(t, "{"+ours+pasted+"}", tempDir(t), caller()))
		testkit.Equal(t, fmt.Sprint(cfg.Servers[0].Env["P"], cfg.Servers[0].Broken, len(cfg.Servers)), "pa$sw0rd<nil> 2")
		testkit.Equal(t, cfg.Limits.MaxTurns, 7)
		testkit.Equal(t, len(cfg.Profiles), 1)
	}
}

func TestWhatAnEntryHasToDoWithTheDirectory(t *testing.T) {
	const (
		home     = "runs at home"
		shielded = "runs there, shielded"
		trust    = "needs trust"
	)
	for members, want := range map[string]string{
		`"npx -y server data"`:                                home,
		`"node server.js"`:                                    home,
		`"uv run server"`:                                     home,
		`"c","args":["${RELATIVE}"]`:                          "a variable gives it a relative path",
		`"npx -y @scope/server ."`:                            shielded,
		`"uvx --from pkg server --repository ."`:              shielded,
		`"python3 -m server --root=./data"`:                   shielded,
		`"node /opt/server.js ."`:                             shielded,
		`"docker run -v .:/work image"`:                       shielded,
		`"env A=1 npx server","cwd":"${PWD}"`:                 shielded,
		`"uv --directory /opt/s run s ."`:                     shielded,
		`"c","envFile":"plain.env"`:                           shielded,
		`"c","envFile":"loader.env"`:                          trust,
		`"./server"`:                                          trust,
		`"bin/server"`:                                        trust,
		`"node ./server.js"`:                                  trust,
		`"node server.js","cwd":"."`:                          trust,
		`"node --import ./x.js /opt/s.js"`:                    trust,
		`"node","args":["${workspaceFolder}/s.js"],"cwd":"/"`: trust,
		`"npm start","cwd":"."`:                               trust,
		`"timeout 5s uv run server ."`:                        trust,
		`"npx tsx ./server.ts"`:                               trust,
		`"uvx --from . server"`:                               trust,
		`"bash","args":["-lc","npx server"],"cwd":"."`:        trust,
		`"python3 -m server","env":{"PYTHONPATH":"."}`:        trust,
		`"docker compose run server","cwd":"."`:               trust,
	} {
		t.Run(members, func(t *testing.T) {
			dir := tempDir(t)
			testkit.Write(t, dir+"/data", "")
			testkit.Write(t, dir+"/server.js", "")
			testkit.Write(t, dir+"/plain.env", "TOKEN=1")
			testkit.Write(t, dir+"/loader.env", "NODE_OPTIONS=--require ./x.js")
			cfg := testkit.Must(loadOwn(t, withServer(`"command":`+members), dir, caller("RELATIVE", "./x", "PWD", dir)))
			got := home
			switch server := cfg.Servers[0]; {
			case server.Broken != nil:
				got = strings.Replace(server.Broken.Error(), "it would run code", trust, 1)
			case server.Shielded && server.Dir == dir && cfg.FollowsDir:
				got = shielded
			case server.Dir == dir || cfg.FollowsDir:
				got = "runs there"
			}
			testkit.Contains(t, got, want)
		})
	}
}

func TestMistakesInPrivateProjects(t *testing.T) {
	for projects, want := range map[string]string{
		`[]`:                               "must be an object",
		`{"shop":{}}`:                      "starting with / or ~/",
		`{"~/a/*":{}}`:                     "one folder's path",
		`{"~/a":{"permission":{}}}`:        `did you mean "permissions"`,
		`{"~/a":{"hooks":[]}}`:             `unknown key "hooks"`,
		`{"~/a":{"mcpServers":[]}}`:        "must be an object of servers",
		`{"~/a":{"permissions":{"x":[]}}}`: `project "~/a": permissions`,
	} {
		_, err := loadOwn(t, `{"projects":`+projects+`}`, tempDir(t), caller())
		testkit.Fails(t, err, want)
	}
}

func TestLoadWritesNothing(t *testing.T) {
	state := store.Dir(t.TempDir())
	path := testkit.Write(t, tempDir(t)+"/c.json", `{"profiles":{"renamed":{}}}`)
	token := testkit.Must(state.ProfileToken(config.ProfileID(path, "ci")))
	cfg := testkit.Must(load(config.Find(path, "/", nil, nil), state, caller()))
	testkit.Equal(t, testkit.Must(cfg.Tokens(caller())).ProfileOf(token), "")
	testkit.Contains(t, testkit.Read(state.ProfileTokensFile()), token)
}
