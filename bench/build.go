package main

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
)

// build compiles a module's program into a folder, whose name ends in a slash.
func build(module, program, folder string) {
	runBuildTool("go", "build", "-C", module, "-o", folder, program)
}

// runBuildTool keeps the user's environment, where Go's caches and settings are.
func runBuildTool(words ...string) {
	cmd := exec.CommandContext(context.Background(), words[0], words[1:]...)
	cmd.Stderr = os.Stderr
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0") // as releases are built
	check(cmd.Run())
}

// released returns the released version's binary.
func (l *lab) released() string { return l.binaryAt(*revision) }

// binaryAt returns a revision's binary, which it builds from git's history on first use.
func (l *lab) binaryAt(commit string) string {
	source := filepath.Join(l.dir, "at-"+url.PathEscape(commit))
	binary := filepath.Join(source, "bin", "mcpbridge")
	if _, err := os.Stat(binary); err == nil {
		return binary
	}
	check(os.Mkdir(source, 0o700))
	runBuildTool("git", "-C", "..", "archive", "-o", source+".tar", commit)
	runBuildTool("tar", "-x", "-f", source+".tar", "-C", source)
	build(source, "./cmd/mcpbridge", source+"/bin/")
	return binary
}
