package proc

import (
	"os"
	"runtime"
)

// Self returns a path that starts this program. On Linux it is this very build, even once its file has been replaced.
func Self() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}
