package test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// withNothing is the user as a desktop client or cron starts a command: with a home, and nothing else.
func (u user) withNothing() *user {
	u.env = slices.DeleteFunc(slices.Clone(u.env), func(entry string) bool {
		return !strings.HasPrefix(entry, "HOME=") && !strings.HasPrefix(entry, "GORACE=")
	})
	return u.with("TMPDIR=" + u.folder("bare-tmp").dir)
}

func (u *user) storeSecret(name, value string) { u.piping(value).ok("secret", "set", name) }

func (u *user) needing(value string) object { return set(u.fake(), "env", object{"GOT": value}) }

func TestUnsetMeansUnset(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"db": u.needing("${DB_URL:-${FALLBACK:-dev}}")}, nil)
	production := u.with("DB_URL=production", "DOCKER_HOST=theirs")
	theirs := production.dial()
	testkit.Contains(t, production.ok("call", "db__env"), "GOT=production")
	u.storeSecret("DB_URL", "stored-production")

	for _, caller := range []*user{u, u.folder("other"), u.project("project", object{}, nil)} {
		testkit.Contains(t, caller.ok("call", "db__env"), "GOT=dev\n", "!DOCKER_HOST")
		testkit.Contains(t, caller.dial().call("tools/call", `{"name":"db__env"}`), `GOT=dev\n`, "!DOCKER_HOST")
	}
	testkit.Contains(t, u.with("FALLBACK=staging").ok("call", "db__env"), "GOT=staging")
	testkit.Contains(t, theirs.call("tools/call", `{"name":"db__env"}`), "GOT=production", "DOCKER_HOST=theirs")
	testkit.Contains(t, theirs.call("tools/call", `{"name":"db__env","env":{}}`), "GOT=dev")
}

func TestASocketHasTheValuesOfItsCommand(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"db": u.needing("${DB:-dev}")}, nil)
	path := u.with("DB=one", "LATER=a").status().Socket
	testkit.Equal(t, u.with("DB=one", "LATER=b").status().Socket, path)
	if other := u.with("DB=two").status().Socket; other == path {
		t.Errorf("other values have the same socket, %s", path)
	}

	u.serve()
	testkit.Contains(t, dial(t, path).call("tools/call", `{"name":"db__env"}`), "GOT=one")
	u.configure(object{"db": u.needing("${LATER:-dev}")}, nil)
	testkit.Contains(t, dial(t, path).call("tools/call", `{"name":"db__env"}`), "differ in LATER", "!GOT=")
}

func TestAPrivateSocketAndTheEndpointHaveTheValuesOfTheirStart(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"db": u.needing("${DB:-dev}")}, nil)
	private := u.with("MCPBRIDGE_SOCKET=" + u.home + "/own.sock")
	testkit.Equal(t, private.with("DB=first").status().Socket, u.home+"/own.sock")
	testkit.Contains(t, private.with("DB=second").dial().call("tools/call", `{"name":"db__env"}`), "GOT=first")
	testkit.Contains(t, private.ok("call", "db__env"), "GOT=dev")

	_, client := u.with("DB=of-the-service").serveMCP()
	testkit.Contains(t, u.ok("call", "db__env"), "GOT=dev")
	testkit.Contains(t, client.call("db__env", object{}), "GOT=of-the-service")
}

func TestAJobWithNoEnvironmentWorksFromStoredSecrets(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	program, args := fakemcp.Command("-scratch", u.home)
	u.script("tools/runtime", `exec "$@"`)
	u.script("tools/server", "exec runtime "+program+" "+strings.Join(args, " "))
	shell := u.with("PATH=" + u.home + "/tools:" + os.Getenv("PATH"))
	shell.ok("add", "a", "--no-check", "-e", "API_TOKEN=${TOKEN}", "--", "server")
	u.withNothing().start("call", "a__env").exits(1, "mcpbridge secret set TOKEN")

	u.storeSecret("TOKEN", "two\nlines-of-a-token\r\n")
	u.storeSecret("ANTHROPIC_API_KEY", standin.Key+"\n")
	u.storeSecret("ANTHROPIC_BASE_URL", u.api.URL)
	u.ok("stop", "--all")
	job := u.withNothing().in(u.home)
	u.play(standin.Use("a__env", "{}"), done)
	job.ok("ask", "go")
	testkit.Contains(t, u.lastRequest().Body, `API_TOKEN=[hidden-by-mcpbridge]\n`)
	testkit.Contains(t, job.ok("call", "a__env"), "API_TOKEN=two\nlines-of-a-token\n")
	testkit.Contains(t, job.in("/").lineClient(false, "{}").call("a__env", "{}"), "API_TOKEN=[hidden-by-mcpbridge]")
	testkit.Contains(t, job.with("TOKEN=own").ok("call", "a__env"), "API_TOKEN=own")

	testkit.Equal(t, u.ok("secret", "list"), "ANTHROPIC_API_KEY\nANTHROPIC_BASE_URL\nTOKEN\n")
	testkit.Equal(t, testkit.Must(os.Stat(u.home+"/.local/state/mcpbridge/secrets.json")).Mode().Perm(), 0o600)
	u.ok("secret", "remove", "TOKEN")
	job.start("call", "a__env").exits(1, "TOKEN is not set")
}

func TestMistakesWithSecrets(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.start("secret", "set", "TOKEN", "hunter2").exits(2, "only a variable's name", "!hunter2")
	u.start("secret", "set", "TOKEN=hunter2").exits(2, "only a variable's name", "!hunter2")
	u.piping("\n").start("secret", "set", "TOKEN").exits(2, "is empty")
	u.piping(strings.Repeat("x", 1<<20)).start("secret", "set", "TOKEN").exits(2, "over the limit")
	u.start("secret", "set", "TOKEN", "--from", "echo locked >&2; exit 3").exits(2, "exit status 3: locked")
	u.start("secret", "remove", "TOKEN").exits(2, "no secret is named")
	testkit.Equal(t, u.ok("secret", "list", "--json"), "[]\n")

	typed := u.terminal("secret", "set", "TOKEN")
	typed.expect("Value of TOKEN: ", "hunter2\r")
	typed.exits(0, "!hunter2")
	testkit.Contains(t, testkit.Read(u.home+"/.local/state/mcpbridge/secrets.json"), `"hunter2"`)
}

func TestTheAPIsVariablesAreNeverMixed(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.storeSecret("ANTHROPIC_API_KEY", standin.Key)
	u.without("ANTHROPIC_API_KEY").start("ask", "go").exits(1, "no API key was sent", "A stored key is used only if")
	testkit.Equal(t, len(u.api.Requests()), 0)

	u.storeSecret("ANTHROPIC_BASE_URL", u.api.URL)
	u.storeSecret("ANTHROPIC_CUSTOM_HEADERS", "X-Stored: yes")
	u.ok("ask", "go")
	testkit.Equal(t, u.lastRequest().Header.Get("X-Stored"), "")
	keyless := u.without("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL")
	_, url := keyless.serve()
	post(t, url+"/v1/messages", toolsetRequest("a"))
	testkit.Equal(t, u.lastRequest().Header.Get("X-Stored"), "yes")
}

func TestASecretFromACommand(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.needing("${TOKEN}"), "b": u.fake()}, nil)
	vault := testkit.Write(t, u.home+"/vault", "from-the-vault\n")
	runs := func() int { return strings.Count(testkit.Read(u.home+"/runs"), "\n") }
	u.ok("secret", "set", "TOKEN", "--from", `echo >> "$HOME/runs"; cat "$HOME/vault${WHICH:-}"`)
	testkit.Equal(t, runs(), 1)

	u.ok("call", "b__echo")
	testkit.Equal(t, runs(), 1)
	testkit.Contains(t, u.ok("call", "a__env"), "GOT=from-the-vault\n")
	testkit.Contains(t, u.project("p", object{}, nil).ok("call", "a__env"), "GOT=from-the-vault\n")
	testkit.Equal(t, runs(), 2)
	u.stateLacks("from-the-vault")

	u.with("WHICH=-none").start("call", "a__env").exits(1, "the command of the secret TOKEN failed", "vault-none")
	testkit.Write(t, vault, "rotated")
	u.ok("restart", "a")
	testkit.Contains(t, u.ok("call", "a__env"), "GOT=rotated\n")

	u.with("ACCOUNT=me").ok("secret", "set", "TOKEN", "--from", "echo token-$ACCOUNT")
	u.start("call", "a__env").exits(1, "the secret TOKEN failed", "ACCOUNT", "!GOT=")
}

func TestAProjectGetsOnlyTheSecretsThatTrustNamed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	project := u.project("p", object{"a": u.needing("${TOKEN}")}, nil)
	u.storeSecret("TOKEN", "the-stored-token")
	u.storeSecret("OTHER", "another")
	project.start("call", "a__env").exits(1, "mcpbridge trust", "!the-stored-token")
	testkit.Contains(t, project.ok("trust", "--yes"), "stored secrets: TOKEN\n", "!the-stored-token")
	testkit.Contains(t, project.ok("call", "a__env"), "GOT=the-stored-token")

	program, args := fakemcp.Command()
	project.ok(append([]string{"add", "--project", "b", "-e", "GOT=${OTHER}", "--", program}, args...)...)
	testkit.Contains(t, project.ok("call", "b__env")+project.ok("call", "a__env"), "GOT=another", "GOT=the-stored-token")
}

func TestAHookHasItsCallersVariables(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	hook := u.script("hook", `echo "$TEAM $(umask)" >> "$HOME/hooked"; exec mcpbridge redact`)
	u.configure(object{"a": u.fake()}, object{"hooks": []object{{"command": hook, "env": object{"TEAM": "${TEAM:-none}"}}}})
	u.with("TEAM=red").underUmask("077", "call", "a__echo").exits(0)
	u.underUmask("022", "call", "a__echo").exits(0)
	u.with("TEAM=red").underUmask("077", "call", "a__echo").exits(0)
	testkit.Equal(t, testkit.Read(u.home+"/hooked"), "red 0077\nnone 0022\n")
}

func (u *user) underUmask(mask string, args ...string) *process {
	return u.spawn("sh", append([]string{"-c", "umask " + mask + `; exec mcpbridge "$@"`, "sh"}, args...)...)
}

func TestAScriptHasItsCallersTimeZone(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil).piping("return new Date(0).getTimezoneOffset()")
	testkit.Contains(t, u.with("TZ=Asia/Seoul").ok("script", "-"), "-540")
	testkit.Contains(t, u.with("TZ=America/New_York").ok("script", "-"), "300")
}

func TestOnlyDoctorChangesWhichProgramCronRuns(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	program, args := fakemcp.Command()
	shellWith := func(folder string) *user {
		u.script(folder+"/served", "GOT="+folder+" exec "+program+" "+strings.Join(args, " "))
		return u.with("PATH=" + u.home + "/" + folder + ":/usr/bin:/bin")
	}
	usual, venv := shellWith("bin"), shellWith("venv")
	usual.ok("add", "a", "--no-check", "served")
	venv.ok("add", "b", "--no-check", program)
	testkit.Contains(t, u.ok("call", "a__env"), "GOT=bin\n")

	venv.ok("remove", "b")
	venv.start("doctor").exits(0, "served is now "+u.home+"/venv/served")
	testkit.Contains(t, u.ok("call", "a__env"), "GOT=venv\n")
}

func TestAHomeByAnotherPathHasTheSameDaemon(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	link := t.TempDir() + "/home"
	testkit.Equal(t, os.Symlink(u.home, link), nil)
	pid := u.status().PID
	linked := u.with("HOME=" + link)
	linked.ok("call", "a__echo")
	testkit.Equal(t, linked.status().PID, pid)
	linked.ok("stop", "--all")
	gone(t, pid)
}
