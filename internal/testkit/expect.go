package testkit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Expect fails the test unless a condition holds. The message follows the word "want".
func Expect(t testing.TB, holds bool, format string, args ...any) {
	t.Helper()
	if !holds {
		t.Errorf("want %.3000s", fmt.Sprintf(format, args...))
	}
}

// Differs fails the test if got is unwanted.
func Differs[T comparable](t testing.TB, got, unwanted T) {
	t.Helper()
	Expect(t, got != unwanted, "anything but %#v", unwanted)
}

// Below fails the test unless got < limit.
func Below[T cmp.Ordered](t testing.TB, got, limit T) {
	t.Helper()
	Expect(t, got < limit, "less than %v, got %v", limit, got)
}

// AtMost fails the test unless got <= limit.
func AtMost[T cmp.Ordered](t testing.TB, got, limit T) {
	t.Helper()
	Expect(t, got <= limit, "at most %v, got %v", limit, got)
}

// Above fails the test unless got > limit.
func Above[T cmp.Ordered](t testing.TB, got, limit T) {
	t.Helper()
	Expect(t, got > limit, "more than %v, got %v", limit, got)
}

// AtLeast fails the test unless got >= limit.
func AtLeast[T cmp.Ordered](t testing.TB, got, limit T) {
	t.Helper()
	Expect(t, got >= limit, "at least %v, got %v", limit, got)
}

// Is fails the test unless err is or wraps target.
func Is(t testing.TB, err, target error) {
	t.Helper()
	Expect(t, errors.Is(err, target), "the error %q, got %v", target, err)
}

// Has fails the test unless list has every item. An item that starts with "!" must be absent.
func Has(t testing.TB, list []string, items ...string) {
	t.Helper()
	for _, item := range items {
		want, absent := strings.CutPrefix(item, "!")
		Expect(t, slices.Contains(list, want) != absent, "%q in %q", item, list)
	}
}
