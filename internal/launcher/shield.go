// Package launcher knows where the programs that start servers look for code.
package launcher

import (
	"path/filepath"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// Shield returns spec with arguments that keep its launcher from taking code from the working directory.
func Shield(spec proc.Spec) proc.Spec {
	if filepath.Base(spec.Command) == "npx" {
		spec.Args = slices.Concat([]string{"--prefix=/"}, spec.Args)
	}
	return spec
}
