package config

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

// This file recognizes programs by the command that starts them.

var errOwnBridge = errors.New("it is `mcpbridge mcp`, the bridge itself, which would then call itself without end; " +
	"that entry belongs in an MCP client's config, so leave it out of this one")

// wrappers start a program, named among their arguments, on this machine.
var wrappers = strings.Fields("env go exec nice nohup setsid stdbuf time timeout sudo doas direnv mise asdf")

// commandWords returns a command's words, with those of any shell code in its arguments.
func commandWords(command string, args []string) []string {
	separates := func(r rune) bool { return strings.ContainsRune(" \t\n;&|()\"'", r) }
	words := []string{command}
	for _, arg := range args {
		words = append(words, strings.FieldsFunc(arg, separates)...)
	}
	return words
}

// checkNotBridge refuses a command, to be run in dir, that is `mcpbridge mcp`.
func checkNotBridge(command string, args []string, dir string) error {
	if startsBridge(command, args, dir) {
		return errOwnBridge
	}
	if launcher := filepath.Base(command); !slices.Contains(wrappers, launcher) && !slices.Contains(shells, launcher) {
		return nil
	}
	words := commandWords(command, args)
	for i, word := range words {
		if name := filepath.Base(word); slices.Contains(containerTools, name) || slices.Contains(remoteTools, name) {
			return nil // a bridge there is another bridge
		}
		if startsBridge(word, words[i+1:], dir) {
			return errOwnBridge
		}
	}
	return nil
}

func startsBridge(program string, args []string, dir string) bool {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if args[0] == "--config" && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	return len(args) > 0 && args[0] == "mcp" && isBridge(program, dir)
}

func isBridge(program, dir string) bool {
	name, _, _ := strings.Cut(filepath.Base(program), "@") // go run takes a version
	if name == "mcpbridge" {
		return true
	}
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = filepath.Join(dir, program)
	} else if found, err := exec.LookPath(program); err == nil {
		program = found
	}
	return filepath.Base(resolved(program)) == "mcpbridge" || isThisCommand(program)
}

// isThisCommand reports whether path is the running mcpbridge under another name.
// A program that only imports the library may well have an mcp command of its own.
func isThisCommand(path string) bool {
	build, known := debug.ReadBuildInfo()
	self, err := os.Executable()
	if !known || err != nil || !strings.HasSuffix(build.Path, "/cmd/mcpbridge") {
		return false
	}
	ours, _ := os.Stat(self)
	theirs, _ := os.Stat(path)
	return os.SameFile(ours, theirs)
}

// browsers are the words of which every match of browserServer has one.
const browsers = `playwright|puppeteer|chrome-devtools`

var browserServer = lazyRegexp(`(^|[/=])(` +
	`@?playwright/mcp|mcp/(` + browsers + `)|` +
	`(` + browsers + `)-mcp(-server)?|(mcp-)?server-(playwright|puppeteer)` +
	`)($|[/@:.])`)

// steersBrowser reports whether a command starts the Playwright, Chrome DevTools or Puppeteer server.
func steersBrowser(command string, args []string) bool {
	words := commandWords(command, args)
	if slices.Contains(words, "run-mcp-server") { // a command of Playwright's own
		return true
	}
	return slices.ContainsFunc(words, func(word string) bool {
		return namesBrowser(word) && browserServer().MatchString(word) && !isFolderArgument(word)
	})
}

// namesBrowser spares most commands the compiling of the pattern.
func namesBrowser(word string) bool {
	inWord := func(name string) bool { return strings.Contains(word, name) }
	return slices.ContainsFunc(strings.Split(browsers, "|"), inWord)
}

// isFolderArgument tells a folder that a server is given from a package of that name.
func isFolderArgument(word string) bool {
	info, err := os.Stat(word)
	return filepath.IsAbs(word) && err == nil && info.IsDir() && !strings.Contains(word, "/node_modules/")
}
