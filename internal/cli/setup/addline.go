package setup

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
)

// readAddLine parses the flags that follow add's NAME, and returns the URL or the
// command. Flags end where a command begins, since it has flags of its own.
func readAddLine(cmd *cobra.Command, words []string) (target []string, err error) {
	flags := cmd.Flags()
	parse := func(words []string) ([]string, error) {
		if err := flags.Parse(words); err != nil {
			return nil, tool.Usagef("%w\nSee `%s --help`.", err, cmd.CommandPath())
		}
		return flags.Args(), nil
	}
	for flags.ArgsLenAtDash() < 0 {
		if words, err = parse(words); err != nil {
			return nil, err
		}
		switch {
		case len(words) == 0 || flags.ArgsLenAtDash() >= 0:
			return append(target, words...), nil
		case flags.Changed("env") && isAssignment(words[0]): // -e A=1 B=2
			words = append([]string{"--env"}, words...)
		case isURL(words[0]):
			target = append(target, words[0])
			words = words[1:]
		default:
			command, own := splitCommand(words)
			if slices.Contains(command, "--sandbox") && !flags.Changed("sandbox") {
				// To guess wrong would start a server unconfined.
				return nil, tool.Usagef("--sandbox follows the command; put it before that to confine the server, " +
					"or put -- before the command if the flag is the server's")
			}
			warnOfPassedFlags(cmd, command)
			_, err := parse(own)
			return append(target, command...), err
		}
	}
	return words, nil
}

// splitCommand takes add's own words out of a command that no "--" came before.
func splitCommand(words []string) (command, own []string) {
	if dash := slices.Index(words, "--"); dash >= 0 {
		if slices.ContainsFunc(words[:dash], isFlag) { // the program takes flags, and so this too
			return words, nil
		}
		return slices.Concat(words[:dash], words[dash+1:]), nil
	}
	end := len(words)
	for end > 1 {
		count := trailingFlag(words[1:end])
		if count == 0 {
			break
		}
		end -= count
	}
	return words[:end], words[end:]
}

// trailingFlag counts the last words if they are one of the flags that guides put at a line's end.
func trailingFlag(words []string) int {
	last := words[len(words)-1]
	if last == "--project" || last == "--no-check" {
		return 1
	}
	flag, value, joined := strings.Cut(last, "=")
	count := 1
	if !joined || !isFlag(flag) {
		if len(words) < 2 {
			return 0
		}
		flag, value, count = words[len(words)-2], last, 2
	}
	isScope := (flag == "-s" || flag == "--scope") && slices.Contains(scopes, value)
	isVariable := (flag == "-e" || flag == "--env") && isAssignment(value)
	if isScope || isVariable {
		return count
	}
	return 0
}

func warnOfPassedFlags(cmd *cobra.Command, command []string) {
	for _, word := range command {
		flag, _, _ := strings.Cut(word, "=")
		name, long := strings.CutPrefix(flag, "--")
		if long && name != "from" && cmd.Flags().Lookup(name) != nil { // beside a command, --from can only be uvx's
			kit.Hint("%s goes to the server, since it follows the command. Flags for mcpbridge go before that.", flag)
		}
	}
}

func isFlag(word string) bool { return strings.HasPrefix(word, "-") }

func isURL(word string) bool { return strings.Contains(word, "://") && !isAssignment(word) }

// isAssignment reports whether word has the form NAME=value.
func isAssignment(word string) bool {
	name, _, found := strings.Cut(word, "=")
	return found && name != "" && !strings.ContainsAny(name, "/:. ") && !isFlag(name)
}
