package launcher

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// browsers are the words of which every match of browserServer has one.
const browsers = `playwright|puppeteer|chrome-devtools`

var browserServer = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[/=])(` +
		`@?playwright/mcp|mcp/(` + browsers + `)|` +
		`(` + browsers + `)-mcp(-server)?|(mcp-)?server-(playwright|puppeteer)` +
		`)($|[/@:.])`)
})

// Browser returns "playwright", "puppeteer" or "chrome-devtools" if a command starts that server, and else "".
func Browser(command string, args []string) string {
	for _, word := range Words(command, args) {
		if word == "run-mcp-server" { // a command of Playwright's own
			return "playwright"
		}
		for name := range strings.SplitSeq(browsers, "|") {
			// The first test spares most commands the compiling of the pattern.
			if strings.Contains(word, name) && browserServer().MatchString(word) && !isFolderArgument(word) {
				return name
			}
		}
	}
	return ""
}

// isFolderArgument tells a folder that a server is given from a package of that name.
func isFolderArgument(word string) bool {
	if !filepath.IsAbs(word) || strings.Contains(word, "/node_modules/") {
		return false
	}
	info, err := os.Stat(word)
	return err == nil && info.IsDir()
}

// UsualData is equal for the browser servers that, left to themselves in dir, use the same data folder.
func UsualData(browser, dir string) string {
	if browser == "playwright" {
		return browser + " in " + dir
	}
	return browser
}

// KeepBrowserIn returns the arguments and variables with which a browser server keeps its cookies
// and snapshots in folder, unless its entry says where. runsThere is true if that is its working directory.
func KeepBrowserIn(
	folder, command string, args []string, env map[string]string, runsThere bool,
) ([]string, map[string]string) {
	switch browser := Browser(command, args); {
	case browser == "playwright" && !runsThere: // it goes by its working directory
		// Unlike --user-data-dir, this variable conflicts with nothing that the server's own config may say.
		own := map[string]string{"PWMCP_PROFILES_DIR_FOR_TEST": folder, "PLAYWRIGHT_MCP_OUTPUT_DIR": folder}
		maps.Copy(own, env)
		return args, own
	case browser == "chrome-devtools" && !slices.ContainsFunc(args, choosesChrome) && !IsShell(command):
		return slices.Concat(args, []string{"--user-data-dir=" + filepath.Join(folder, "chrome")}), env
	}
	return args, env
}

// choosesChrome reports whether an argument of Chrome DevTools' server says which browser or data that uses.
func choosesChrome(arg string) bool {
	flag, _, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(arg, "-", "")), "=")
	return slices.Contains([]string{"isolated", "userdatadir", "browserurl", "u", "wsendpoint", "w", "autoconnect"}, flag)
}
