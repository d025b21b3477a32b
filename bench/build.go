package main

import (
	"context"
	"os"
	"os/exec"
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
