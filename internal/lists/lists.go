// Package lists joins lists whose order matters.
package lists

import "slices"

// Distinct returns each item of the lists once, where it first stands. It is nil if there are none.
func Distinct[T comparable](lists ...[]T) []T {
	all := slices.Concat(lists...)
	seen := make(map[T]bool, len(all))
	return slices.DeleteFunc(all, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
