package testkit

import (
	"errors"
	"flag"
	"os"
	"runtime"
	"strconv"
	"testing"
)

// runsAll reports whether no test may be left out, as in .ci/run.
func runsAll() bool { return os.Getenv("MCPBRIDGE_TEST_ALL") != "" }

// Slow skips the test under -short, which is for quick tests that need only Go.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow, or needs other programs")
	}
}

// Exhaustive skips the test unless all are asked for. It is for type checks, official suites
// and the further rows of a costly table.
func Exhaustive(t testing.TB) {
	t.Helper()
	Slow(t)
	if !runsAll() {
		t.Skip("runs with MCPBRIDGE_TEST_ALL=1")
	}
}

// Needs skips the test if any of lacks is an error, except in CI, which must have everything.
func Needs(t testing.TB, lacks ...error) {
	t.Helper()
	err := errors.Join(lacks...)
	if err == nil {
		return
	}
	if runsAll() {
		t.Fatal(err)
	}
	t.Skip(err)
}

// OverlapWaits runs more tests at once than there are cores, unless -parallel is given, for a package
// whose tests mostly wait. A run of all tests has enough work for the cores.
func OverlapWaits() {
	if !runsAll() {
		_ = flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+4))
	}
}
