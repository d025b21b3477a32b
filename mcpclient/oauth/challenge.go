package oauth

import (
	"net/http"
	"regexp"
	"strings"
	"sync"
)

// A challenge holds the parameters of an answer's Bearer challenges, by lower-case name.
type challenge map[string]string

var (
	// challengePart matches a parameter with a quoted or a bare value, or else a word such as a scheme.
	challengePart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`([^\s,="]+)(\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)
	})
	quotedPair = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\(.)`) })
)

// parseChallenge reads WWW-Authenticate, which may repeat and may list several schemes.
func parseChallenge(header http.Header) challenge {
	found := make(challenge)
	for _, line := range header.Values("WWW-Authenticate") {
		found.read(line)
	}
	return found
}

func (c challenge) read(line string) {
	inBearer := true // some servers leave the scheme out
	for _, at := range challengePart().FindAllStringIndex(line, -1) {
		part := challengePart().FindStringSubmatch(line[at[0]:at[1]])
		name := strings.ToLower(part[1])
		isParameter := part[2] != ""
		before := strings.TrimSpace(line[:at[0]])
		startsItem := before == "" || strings.HasSuffix(before, ",")
		switch {
		case !isParameter && startsItem:
			inBearer = name == "bearer"
		case isParameter && inBearer && c[name] == "":
			c[name] = quotedPair().ReplaceAllString(part[3], "$1") + part[4]
		}
	}
}

func (c challenge) metadataURL() string { return c["resource_metadata"] }
func (c challenge) scopes() []string    { return strings.Fields(c["scope"]) }
func (c challenge) lacksScope() bool    { return c["error"] == "insufficient_scope" }
