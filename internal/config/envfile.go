package config

import (
	"fmt"
	"strings"
)

// envLine matches a line of an env file, or the several lines of a quoted value.
var envLine = lazyRegexp(`^[ \t]*(?:(?:export[ \t]+)?([\w.-]+)[ \t]*(?:=|:[ \t])[ \t]*` +
	`(?:"((?:\\"|[^"])*)"|'([^']*)'|` + "`([^`]*)`" + `|([^"'\s].*?)?)(?:[ \t]+#.*)?|#.*)?[ \t]*(?:\n|$)`)

// parseEnvFile takes values as they are written, as node --env-file does: a $ is never expanded.
// Its error quotes nothing, as the file holds secrets.
func parseEnvFile(text string) (map[string]string, error) {
	variables := make(map[string]string)
	text = strings.ReplaceAll(text, "\r\n", "\n")
	for line := 1; text != ""; {
		match := envLine().FindStringSubmatch(text)
		if match == nil {
			return nil, fmt.Errorf("its line %d is not NAME=value", line)
		}
		name, inDoubleQuotes, bare := match[1], match[2], match[5]
		if strings.HasPrefix(bare, "#") && !strings.Contains(match[0], "="+bare) { // a comment after an empty value
			bare = ""
		}
		if name != "" {
			unescaped := strings.NewReplacer(`\n`, "\n", `\"`, `"`).Replace(inDoubleQuotes)
			variables[name] = unescaped + match[3] + match[4] + bare
		}
		line += strings.Count(match[0], "\n")
		text = text[len(match[0]):]
	}
	return variables, nil
}
