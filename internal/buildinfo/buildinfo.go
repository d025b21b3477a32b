// Package buildinfo says which build of mcpbridge is running.
package buildinfo

import (
	"fmt"
	"os"
	"runtime/debug"
	"sync"
)

// version is set by the linker in release builds.
var version string

// Version returns the release or module version, or "devel".
var Version = sync.OnceValue(func() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
})

// Build tells binaries apart even when both are "devel". A daemon must call it
// at its start, before an upgrade can replace the file.
var Build = sync.OnceValue(func() string {
	path, _ := os.Executable()
	info, err := os.Stat(path)
	if err != nil {
		return Version()
	}
	return fmt.Sprintf("%s+%x", Version(), info.Size())
})
