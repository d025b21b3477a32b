package test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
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

// browsingUser has Playwright's server as "browser", with a page open.
func browsingUser(t *testing.T) *user {
	need(t, "chromium")
	playwright := npm(t, "playwright-mcp")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<!doctype html><title>Shop</title><h1>An empty cart</h1>")
	}))
	t.Cleanup(site.Close)

	u := newUser(t)
	settings := encode(object{"browser": object{"launchOptions": object{"args": quietChromium}}})
	args := []string{
		"--headless",
		"--executable-path", testkit.Must(exec.LookPath("chromium")),
		"--config", testkit.Write(t, u.home+"/playwright.json", settings),
	}
	if os.Geteuid() == 0 { // Chromium's sandbox does not start as root
		args = append(args, "--no-sandbox")
	}
	u.configure(object{"browser": object{"command": playwright, "args": args}, "files": u.following()}, nil)

	u.ok("call", "browser__browser_navigate", "url="+site.URL)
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
	testkit.Equal(t, result.IsError, false)
	picture := result.Content[len(result.Content)-1].Source
	if picture == nil {
		t.Fatalf("the model got no image: %s", result.Content)
	}
	testkit.Equal(t, picture.MediaType, "image/png")
}

func TestPlaywrightKeepsItsPageAfterCd(t *testing.T) {
	t.Parallel()
	u := browsingUser(t)
	u.ok("call", "browser__browser_evaluate", `function=() => { document.querySelector("h1").append(" no more") }`)
	testkit.Contains(t, u.ok("call", "browser__browser_snapshot"), "An empty cart no more")
	testkit.Contains(t, u.folder("work/src").ok("call", "browser__browser_snapshot"), "An empty cart no more")
}
