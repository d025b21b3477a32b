package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// quietChromium keeps the browser from reaching for anything but the test's page.
var quietChromium = []string{
	"--disable-gpu",
	"--disable-quic",
	"--disable-background-networking",
	"--disable-component-update",
	"--disable-sync",
	"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
}

// playwright is an entry for Playwright's server.
func (u *user) playwright() object {
	need(u.t, "chromium")
	settings := encode(object{"browser": object{"launchOptions": object{"args": quietChromium}}})
	args := []string{
		"--headless",
		"--executable-path", testkit.Must(exec.LookPath("chromium")),
		"--config", testkit.Write(u.t, u.home+"/playwright.json", settings),
	}
	if os.Geteuid() == 0 { // Chromium's sandbox does not start as root
		args = append(args, "--no-sandbox")
	}
	return object{"command": npm(u.t, "playwright-mcp"), "args": args}
}

// startShop returns the URL of a page that shows its query and its cookies, and keeps the query as a cookie.
func startShop(t *testing.T) string {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "" {
			http.SetCookie(w, &http.Cookie{Name: r.URL.RawQuery, Value: "1", MaxAge: 3600})
		}
		_, _ = fmt.Fprintf(w, "<!doctype html><title>Shop</title><h1>An empty cart</h1><p>%s %s", r.URL.RawQuery, r.Cookies())
	}))
	t.Cleanup(site.Close)
	return site.URL
}

// browsingUser has Playwright's server as "browser", with a page open.
func browsingUser(t *testing.T) *user {
	u := newUser(t)
	u.configure(object{"browser": u.playwright(), "files": u.following()}, nil)
	u.folder("work/.git")
	u.ok("call", "browser__browser_navigate", "url="+startShop(t))
	return u
}

// The tool's schema requires "scale", and gives it a default.
func TestPlaywrightTakesAScreenshotWithNoArguments(t *testing.T) {
	t.Parallel()
	const screenshot = "browser__browser_take_screenshot"
	u := browsingUser(t)
	testkit.Contains(t, u.ok("tools", screenshot, "--json"), `"required":["scale"]`)
	testkit.Contains(t, u.ok("call", screenshot, "{}"), "[image/png, ")

	u.play(standin.Use(screenshot, "{}"), done)
	u.ok("ask", "--yes", "show me the page")
	result := u.lastRequest().Last()[0]
	testkit.Expect(t, !result.IsError, "no error, got %+v", result)
	picture := result.Content[len(result.Content)-1].Source
	if picture == nil {
		t.Fatalf("the model got no image: %s", result.Content)
	}
	testkit.Equal(t, picture.MediaType, "image/png")
}

func TestPlaywrightKeepsItsPageAfterCd(t *testing.T) {
	testkit.Exhaustive(t)
	t.Parallel()
	u := browsingUser(t)
	u.ok("call", "browser__browser_evaluate", `function=() => { document.querySelector("h1").append(" no more") }`)
	testkit.Contains(t, u.ok("call", "browser__browser_snapshot"), "An empty cart no more")
	testkit.Contains(t, u.folder("work/src").ok("call", "browser__browser_snapshot"), "An empty cart no more")
}

func TestPlaywrightNeverRunsInTheHomeFolder(t *testing.T) {
	t.Parallel()
	u := browsingUser(t)
	testkit.Write(t, u.home+"/.bashrc", "mine")
	u.ok("call", "browser__browser_snapshot", "filename=.bashrc")
	testkit.Contains(t, testkit.Read(u.dir+"/.bashrc"), "An empty cart")
	testkit.Contains(t, u.in(u.home).ok("call", "browser__browser_snapshot", "filename=.bashrc"), "about:blank")
	testkit.Equal(t, testkit.Read(u.home+"/.bashrc"), "mine")
}

func TestTwoProfilesBrowseAtOnceAndSeeNothingOfEachOther(t *testing.T) {
	testkit.Exhaustive(t)
	t.Parallel()
	for _, place := range []string{"the user's config", "a project's file"} {
		t.Run(place, func(t *testing.T) {
			u := newUser(t)
			servers, profiles := object{"browser": u.playwright()}, object{"profiles": object{"payroll": object{}, "sales": object{}}}
			if place == "a project's file" {
				u = u.project("project", servers, profiles)
			} else {
				u.configure(servers, profiles)
			}
			shop := startShop(t)
			visit := func(team, query string) *process {
				return u.start("call", "--profile", team, "browser__browser_navigate", "url="+shop+query)
			}
			payroll, sales := visit("payroll", "?payroll"), visit("sales", "?sales")
			payroll.exits(0)
			sales.exits(0)
			for team, other := range map[string]string{"payroll": "sales", "sales": "payroll"} {
				testkit.Contains(t, u.ok("call", "--profile", team, "browser__browser_snapshot"), "?"+team, "!"+other)
				visit(team, "").exits(0)
				testkit.Contains(t, u.ok("call", "--profile", team, "browser__browser_snapshot"), team+"=1", "!"+other)
			}
		})
	}
}

func TestARunThatFindsItsProjectsCopyInUseGetsItsOwn(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"browser": set(u.fake(), "perClient", true)}, nil)
	projects := u.pidOf("browser")
	hold := encode(object{"tag": "first", "until": u.home + "/go-on"})
	u.api.Play(func(request *standin.Request) standin.Turn {
		switch {
		case len(request.Messages) > 1:
			return done
		case strings.Contains(string(request.Body), "hold it"):
			return standin.Use("browser__read", hold)
		}
		return standin.Use("browser__env", "{}")
	})
	first := u.start("ask", "hold it")
	testkit.Await(t, u.journal, "start first")

	u.ok("ask", "look")
	displaced := u.latestID()
	own := pidIn(t, string(u.lastRequest().Body))
	distinct(t, "the second run's copy", projects, own)
	testkit.Contains(t, u.lastRequest().Body, "!cwd="+u.dir)
	gone(t, own)

	testkit.Write(t, u.home+"/go-on", "")
	first.exits(0)
	u.ok("ask", "look")
	same(t, "a later run's copy", projects, pidIn(t, string(u.lastRequest().Body)))

	u.play(standin.Use("browser__env", "{}"), done)
	u.ok("ask", "--resume", displaced, "look again")
	testkit.Contains(t, u.lastRequest().Last()[0].Content.String(), "restarted or replaced", "!pid=")
}

func TestCopiesInOneFolderBrowseAtOnce(t *testing.T) {
	testkit.Exhaustive(t)
	t.Parallel()
	u := browsingUser(t)
	shop := startShop(t)
	u.ok("call", "browser__browser_navigate", "url="+shop+"?first")
	client := u.lineClient(false, "{}", "--yes")
	testkit.Contains(t, client.call("browser__browser_navigate", encode(object{"url": shop + "?second"})), "!already in use")
	u.ok("call", "--no-daemon", "browser__browser_navigate", "url="+shop+"?third")
	testkit.Contains(t, client.call("browser__browser_snapshot", "{}"), "second", "!first", "!third")
	testkit.Contains(t, u.ok("call", "browser__browser_snapshot"), "first", "!second", "!third")
}

func TestRestartLeavesAnotherProfilesCopy(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"browser": set(u.fake(), "perClient", true)}, object{"profiles": object{"sales": object{}}})
	ofSales := func() int { return pidIn(t, encode(u.ok("call", "--profile", "sales", "browser__env"))) }
	users, sales := u.pidOf("browser"), ofSales()
	u.ok("restart", "browser")
	gone(t, users)
	same(t, "the profile's copy", sales, ofSales())

	users = u.pidOf("browser")
	u.ok("restart", "--profile", "sales", "browser")
	gone(t, sales)
	same(t, "the user's copy", users, u.pidOf("browser"))
}
