// Package testkit holds what tests of several packages need.
package testkit

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// Root returns the top of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Shared returns a path under the real-world cases beside the checkout, and skips the test without them
// or under -short.
func Shared(t testing.TB, parts ...string) string {
	t.Helper()
	Slow(t)
	path := filepath.Join(append([]string{Root(), "..", "shared", "cases"}, parts...)...)
	if _, err := os.Stat(path); err != nil {
		t.Skip("../shared is absent")
	}
	return path
}

// Must returns value, and panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Decode decodes JSON with the standard library.
func Decode[T any, Text ~string | ~[]byte](t testing.TB, data Text) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(data), &value); err != nil {
		t.Fatalf("%v in %.500s", err, data)
	}
	return value
}

// Write creates a file and its folders.
func Write(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Read returns a file's content, or "" if there is none.
func Read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// Contains fails the test unless text has every part. A part that starts with "!" must be absent.
func Contains[Text ~string | ~[]byte](t testing.TB, text Text, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if want, absent := strings.CutPrefix(part, "!"); strings.Contains(string(text), want) == absent {
			t.Errorf("want %.200q in:\n%.3000s", part, text)
		}
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %.3000s\nwant %.3000s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// Fails fails the test unless err's text has every part.
func Fails(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("want an error with %q", parts)
	}
	Contains(t, err.Error(), parts...)
}

// Eventually waits for a condition. Its limit only ends a test that would hang.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw: %s", what)
		}
	}
}

// Await waits until a file holds text.
func Await(t testing.TB, path, text string) {
	t.Helper()
	Eventually(t, text+" in "+filepath.Base(path), func() bool { return strings.Contains(Read(path), text) })
}

// Seed makes property tests repeat themselves, unless -rapid.seed is given.
func Seed() {
	if seed := flag.Lookup("rapid.seed"); seed != nil {
		_ = seed.Value.Set("20270102")
	}
}

// FindSystemTools lets tests run sh, sleep and the like when PATH has only Go.
func FindSystemTools() { _ = os.Setenv("PATH", os.Getenv("PATH")+":/usr/bin:/bin") }
