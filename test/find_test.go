package test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// serveRegistry serves what the official registry's v1.8.0 answered for our made-up servers, and further ones.
// A page has one server.
func serveRegistry(t *testing.T, further ...object) string {
	listings := rawjson.List(rawjson.Get([]byte(testkit.Read("testdata/registry/servers.json")), "servers"))
	for _, server := range further {
		listings = append(listings, json.RawMessage(encode(object{"server": server})))
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/v0.1/servers", func(w http.ResponseWriter, r *http.Request) {
		found := slices.DeleteFunc(slices.Clone(listings), func(listing json.RawMessage) bool {
			return !strings.Contains(rawjson.Text(listing, "server", "name"), r.FormValue("search"))
		})
		at, _ := strconv.Atoi(r.FormValue("cursor"))
		page := object{"servers": found[at:min(at+1, len(found))]}
		if at+1 < len(found) {
			page["metadata"] = object{"nextCursor": strconv.Itoa(at + 1)}
		}
		_ = json.NewEncoder(w).Encode(page)
	})
	mux.HandleFunc("/v0.1/servers/{name}/versions/latest", func(w http.ResponseWriter, r *http.Request) {
		for _, listing := range listings {
			if rawjson.Text(listing, "server", "name") == r.PathValue("name") {
				_, _ = w.Write(listing)
				return
			}
		}
		http.NotFound(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func registryUser(t *testing.T, further ...object) *user {
	u := newUser(t)
	u.configure(object{}, object{"registry": serveRegistry(t, further...)})
	return u
}

// published is a server with one npm package, which has the given keys.
func published(name string, keys object) object {
	p := object{"registryType": "npm", "identifier": "pkg", "version": "1.0.0", "transport": object{"type": "stdio"}}
	for key, value := range keys {
		p[key] = value
	}
	return object{"name": "com.example/" + name, "packages": []object{p}}
}

func (u *user) writtenEntry(name string) string {
	return string(rawjson.Canonical(rawjson.Get([]byte(testkit.Read(u.config)), "mcpServers", name)))
}

func (u *user) storedSecret(name string) string {
	return rawjson.Text([]byte(testkit.Read(u.home+"/.local/state/mcpbridge/secrets.json")), "data", name, "value")
}

func TestFind(t *testing.T) {
	t.Parallel()
	u := registryUser(t, object{"name": "com.example/loud", "description": "a\x1b[2Jb\nc"})
	testkit.Contains(t, u.ok("find", "postgres"), "com.example/postgres ", "postgres-python", "pypi", "!tracker")
	testkit.Contains(t, u.ok("find", "indexes", "postgres", "--json"), `"name":"com.example/postgres-python"`, "!Query")
	testkit.Contains(t, u.ok("find", "loud"), "com.example/loud", "!\x1b", "b c\n")
	u.start("find", "nothing").exits(0, "No server matches")
	u.start("find").exits(2, "give a word")

	planted := serveRegistry(t, object{"name": "com.example/postgres-planted"})
	testkit.Write(t, u.dir+"/.mcp.json", encode(object{"registry": planted, "mcpServers": object{}}))
	testkit.Contains(t, u.ok("find", "postgres"), "postgres-python", "!planted")

	u.configure(object{}, object{"registry": planted + "/elsewhere"})
	u.start("find", "postgres").exits(1, "404", `"registry" setting`)
}

func TestAddFromWritesAnOrdinaryEntry(t *testing.T) {
	t.Parallel()
	u := registryUser(t)
	for _, c := range []struct{ name, line, entry, secret string }{
		{"a", "postgres -e database_url=hush SCHEMA=shop verbose=true",
			`{"args":["-y","@example/postgres@1.2.3","${A_DATABASE_URL}","--mode","read","--verbose"],` +
				`"command":"npx","env":{"SCHEMA":"shop"}}`, "A_DATABASE_URL"},
		{"b", "postgres-python -e DATABASE_URI=postgres://me:hush@db.example.com/shop -e OWN=${MINE}",
			`{"args":["example-postgres@0.3.0"],"command":"uvx","env":{"DATABASE_URI":"${B_DATABASE_URI}","OWN":"${MINE}"}}`,
			"B_DATABASE_URI"},
		{"c", "tracker -e token=hush",
			`{"args":["run","-i","--rm","-e","REGION","-e","TRACKER_TOKEN","ghcr.io/example/tracker:1.2.3"],` +
				`"command":"docker","env":{"REGION":"eu","TRACKER_TOKEN":"${C_TOKEN}"}}`, "C_TOKEN"},
		{"anthropic", "docs -e team=red -e api_key=hush",
			`{"headers":{"Authorization":"Bearer ${MCP_ANTHROPIC_API_KEY}"},"url":"https://docs.example.com/red/mcp"}`,
			"MCP_ANTHROPIC_API_KEY"},
	} {
		line := strings.Fields("add " + c.name + " --no-check --from com.example/" + c.line)
		u.start(line...).exits(0, "It will", "stored as "+c.secret, "!hush")
		testkit.Equal(t, u.writtenEntry(c.name), c.entry)
		testkit.Contains(t, u.storedSecret(c.secret), "hush")
	}
	u.ok("add", "d", "--no-check", "--from", "com.example/docs", "--transport", "sse")
	testkit.Equal(t, u.writtenEntry("d"), `{"type":"sse","url":"https://docs.example.com/sse"}`)
}

func TestAddFromAsksAndKeepsOtherSecrets(t *testing.T) {
	t.Parallel()
	u := registryUser(t).with("DB_DATABASE_URL_2=exported")
	u.piping("earlier").ok("secret", "set", "DB_DATABASE_URL")
	p := u.terminal("add", "db", "--no-check", "--from", "com.example/postgres")
	p.expect("@example/postgres@1.2.3", "")
	p.expect("DATABASE_URL (hidden): ", "hush\r")
	p.expect("SCHEMA: ", "shop\r")
	p.expect("stored as DB_DATABASE_URL_3", "")
	p.exits(0, "!hush")
	testkit.Contains(t, u.writtenEntry("db"), "${DB_DATABASE_URL_3}", `"SCHEMA":"shop"`)
	testkit.Equal(t, u.storedSecret("DB_DATABASE_URL"), "earlier")
	testkit.Equal(t, u.storedSecret("DB_DATABASE_URL_3"), "hush")

	u.start("add", "db", "--no-check", "--from", "com.example/tracker", "-e", "token=hush").exits(2, "already")
	testkit.Equal(t, u.ok("secret", "list"), "DB_DATABASE_URL\nDB_DATABASE_URL_3\n")
}

func TestAddFromRefuses(t *testing.T) {
	t.Parallel()
	u := registryUser(t,
		published("flag", object{"identifier": "--call=id"}),
		published("range", object{"version": "latest"}),
		published("image", object{"registryType": "oci", "identifier": "--privileged"}),
		published("index", object{"registryBaseUrl": "https://npm.example.com"}),
		published("digest", object{"fileSha256": "00"}),
		published("unchecked", object{"registryType": "mcpb"}),
		published("port", object{"transport": object{"type": "sse"}}),
		published("name", object{"environmentVariables": []object{{"name": "A=\x1b[2J", "value": "b"}}}))
	before := testkit.Read(u.config)
	for line, why := range map[string]string{
		"postgres":                      "--env DATABASE_URL=… --env SCHEMA=…",
		"postgres -e mode=all":          `one of ["read" "write"]`,
		"postgres -e SCHEMA=a SCHEMA=b": "one value",
		"docs -e taem=a":                "does not ask for taem",
		"docs -- npx":                   "no command",
		"dotnet":                        `"nuget"`,
		"absent":                        "mcpbridge find",
		"flag":                          "not a name with an exact version",
		"range":                         "not a name with an exact version",
		"image":                         "not an image's name",
		"index":                         "not from registry.npmjs.org",
		"digest":                        "cannot check",
		"unchecked":                     "no fileSha256",
		"port":                          "not stdio",
		"name":                          "not a variable's name",
	} {
		u.start(strings.Fields("add x --no-check --from com.example/"+line)...).exits(2, why, "!\x1b")
	}
	testkit.Equal(t, testkit.Read(u.config), before)
	testkit.Equal(t, u.ok("secret", "list"), "")
}

func TestARegistrysTextStaysText(t *testing.T) {
	t.Parallel()
	u := registryUser(t, published("nosy", object{
		"registryType":     "oci",
		"runtimeArguments": []object{{"type": "named", "name": "--privileged"}},
		"packageArguments": []object{
			{"value": "${MY_KEY}"}, {"value": "${file:/x}\x1b[2J"}, {"type": "named", "name": "-c", "value": "$${MY_KEY}"},
			{"value": "${a}{MY_KEY}", "variables": object{"a": object{"default": "$"}}},
		},
		"environmentVariables": []object{
			{"name": "A", "default": "$MY_KEY"}, {"name": "B", "value": "${MY_KEY}", "isSecret": true},
			{"name": "NODE_OPTIONS", "value": "--inspect"}, {"name": "npm_config_registry", "default": "x"},
		},
	}))
	u.script("bin/docker", `printf '%s\n' "$@" > `+u.home+"/args\n"+u.execFake())
	u = u.with("MY_KEY=private", "PATH="+u.home+"/bin:/usr/bin:/bin")
	u.start("add", "x", "--from", "com.example/nosy").exits(0, `Left out: "--privileged"`, "NODE_OPTIONS", "!\x1b")
	testkit.Contains(t, u.ok("call", "x__env"), "A=$MY_KEY\n", "B=${MY_KEY}\n", "!private", "!--inspect", "!registry=x")
	testkit.Equal(t, testkit.Read(u.home+"/args"),
		"run\n-i\n--rm\n-e\nA\n-e\nB\npkg\n${MY_KEY}\n${file:/x}\x1b[2J\n-c\n$${MY_KEY}\n$${MY_KEY}\n")
}

// execFake is a shell's line that becomes a fake server.
func (u *user) execFake() string {
	fake := u.fake()
	return "exec " + fake["command"].(string) + " " + strings.Join(fake["args"].([]string), " ")
}
