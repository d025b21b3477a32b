package test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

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

func TestPlaywrightKeepsItsPageAfterCd(t *testing.T) {
	t.Parallel()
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
	u.ok("call", "browser__browser_evaluate", `function=() => { document.querySelector("h1").append(" no more") }`)
	testkit.Contains(t, u.ok("call", "browser__browser_snapshot"), "An empty cart no more")
	testkit.Contains(t, u.folder("work/src").ok("call", "browser__browser_snapshot"), "An empty cart no more")
}
