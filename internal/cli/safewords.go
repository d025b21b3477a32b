package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
)

// offerOnlySafeWords filters what any completion prints. A shell types such a word without quotes,
// and evaluates the line at the next Tab.
func offerOnlySafeWords(root *cobra.Command, args []string) {
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		root.SetOut(safeWords{root.OutOrStdout()})
	}
}

// safeWords takes whole lines, each a word and perhaps a tab and a description.
type safeWords struct{ out io.Writer }

func (w safeWords) Write(lines []byte) (int, error) {
	for line := range strings.Lines(string(lines)) {
		word, _, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if kit.ShellWord(word) != word {
			continue
		}
		if _, err := io.WriteString(w.out, line); err != nil {
			return 0, err
		}
	}
	return len(lines), nil
}
