package test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// fromCron is the user as cron runs commands: in the home, and with none of a login's settings.
func (u *user) fromCron() *user {
	temporary := u.folder("cron-tmp").dir
	return u.without("XDG_RUNTIME_DIR", "TERM", "MCPBRIDGE_TOKEN").with("TMPDIR=" + temporary).in(u.home)
}

func TestServeTakesOverFromACommandsDaemon(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	project := u.project("project", object{"b": u.fake()}, nil)
	old := []int{u.pidOf("a"), project.pidOf("b"), u.status().PID}

	service, url := u.serve()
	gone(t, old...)
	same(t, "the daemon", service.Process.Pid, u.status().PID)
	testkit.Equal(t, "http://"+u.status().Listen, url)
	same(t, "the project's daemon", service.Process.Pid, project.status().PID)
	project.ok("call", "b__echo")

	u.start("serve").ends(1, "already running")
	project.start("serve").ends(1, "already running")
	same(t, "the daemon after a second serve", service.Process.Pid, u.status().PID)
}

func TestServeLetsAWriteOfTheOldDaemonFinish(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	write := u.start("call", "a__write", "tag=old", "ms=1000")
	testkit.Await(t, u.journal, "start old")
	u.serve()
	u.ok("call", "a__write", "tag=new")
	write.ends(0, "did old")
	testkit.Equal(t, u.order(), "start old, end old, start new, end new")
}

func TestCronFindsTheDaemon(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*user){
		"of a service": func(u *user) { u.serve() },
		"of a command": func(u *user) { u.ok("status") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := fakeUser(t, nil)
			start(u)
			cron := u.fromCron()
			same(t, "the daemon", u.status().PID, cron.status().PID)
			same(t, "the server", u.pidOf("a"), cron.pidOf("a"))
			project := cron.project("project", object{}, nil)
			same(t, "the server from a new scope", u.pidOf("a"), project.pidOf("a"))
			testkit.Contains(t, project.dial().call("status", "{}"), `"pid"`)
		})
	}
}

func TestTokenPrintsOneThatTheServiceTakes(t *testing.T) {
	t.Parallel()
	for name, variable := range map[string]string{"a stored token": "", "a token in the unit's env": "the-units"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := fakeUser(t, nil).without("MCPBRIDGE_TOKEN")
			_, url := u.with("MCPBRIDGE_TOKEN=" + variable).serve()
			for _, caller := range []*user{u, u.fromCron()} {
				request := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/metrics", nil))
				request.Header.Set("X-Api-Key", strings.TrimSpace(caller.ok("token")))
				response, err := http.DefaultClient.Do(request)
				if err != nil {
					t.Fatal(err)
				}
				_ = response.Body.Close()
				testkit.Equal(t, response.Status, "200 OK")
			}
		})
	}
}

func TestStopEndsAServiceWithItsLastScope(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	service, url := u.serve()
	project := u.project("project", object{}, nil)
	project.ok("call", "a__echo")
	project.ok("stop")
	testkit.Equal(t, post(t, url+"/healthz", ""), "ok\n")
	u.ok("stop")
	service.ends(0)
}

// As stop ends serve with 0, a unit that restarts only on failure would stay down.
func TestTheUnitRestartsAlways(t *testing.T) {
	t.Parallel()
	testkit.Contains(t, testkit.Read(testkit.Root()+"/configs/mcpbridge.service"), "\nRestart=always\n")
}

func TestAServiceServesNoDirectoryThatNobodyChose(t *testing.T) {
	t.Parallel()
	// offered reports whether the model is given a server's tools through the endpoint.
	offered := func(u *user, url, server string) bool {
		before := len(u.api.Requests())
		post(u.t, url+"/v1/messages", toolsetRequest(server))
		u.api.Refusals() // a toolset that is not the bridge's goes upstream, where it is refused
		return len(u.api.Requests()) > before && strings.Contains(string(u.lastRequest().Body), server+"__")
	}
	for name, dir := range map[string]func(*user) string{
		"the home": func(u *user) string { return u.home },
		"the root": func(*user) string { return "/" },
	} {
		t.Run("workspace in "+name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			_, url := u.in(dir(u)).serve()
			if offered(u, url, "workspace") {
				t.Error("the endpoint serves workspace")
			}
		})
		t.Run("entries in "+name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.configure(object{"files": u.following(), "shared": u.fake()}, nil)
			_, url := u.in(dir(u)).serve()
			if offered(u, url, "files") {
				t.Error("the endpoint serves an entry that follows the directory")
			}
			if !offered(u, url, "shared") {
				t.Error("the endpoint leaves out an entry that follows no directory")
			}
		})
	}
	t.Run("--dir chooses one", func(t *testing.T) {
		t.Parallel()
		u := newUser(t)
		testkit.Write(t, u.dir+"/chosen.txt", "")
		testkit.Write(t, u.home+"/private.txt", "")
		_, url := u.in(u.home).serve("--dir", u.dir)
		u.play(standin.Use("workspace__list", "{}"), done)
		testkit.Contains(t, post(t, url+"/v1/messages", toolsetRequest("workspace")), "chosen.txt", "!private.txt")
	})
	t.Run("a command in the home has chosen it", func(t *testing.T) {
		t.Parallel()
		u := newUser(t)
		testkit.Write(t, u.home+"/private.txt", "")
		_, url := u.in(u.home).serve()
		testkit.Contains(t, u.in(u.home).ok("call", "workspace__list"), "private.txt")
		if offered(u, url, "workspace") {
			t.Error("the endpoint serves the workspace of a command")
		}
	})
}
