package mask

import (
	"encoding/base64"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// A rank says how sure it is that a value is secret, and so where it is hidden.
type rank int

const (
	possible rank = iota // hidden in logs and errors
	likely               // also keeps a listing from being saved
	certain              // also hidden in a successful result
)

// The lengths from which a value is hidden: under a secret-sounding name, under any other, and in a successful result.
const shortest, longEnough, unmistakable = 4, 8, 12

// Secrets are values to hide. The zero value has none.
type Secrets struct {
	ranks   map[string]rank
	origins map[string]string // what is shown of an address
}

// Add takes a value under a secret-sounding name, any other that is long enough to be a credential
// and is not a path, and what [Secrets.AddWithin] finds. It may look for a file of that path.
func (s *Secrets) Add(name, value string) {
	switch named := safetext.SecretName(name); {
	case safetext.CredentialName(name) && !isPath(value):
		s.addWords(value, certain)
	case named:
		s.addWords(value, likely)
	case len(value) >= longEnough && !isPath(value):
		s.addWords(value, possible)
	}
	s.AddWithin(value)
}

// addWords also takes a value's parts, since servers print a token without its scheme, and a key line by line.
func (s *Secrets) addWords(value string, r rank) {
	s.add(value, r)
	words := strings.Fields(value)
	for i, word := range words {
		if len(word) >= longEnough || r > possible && i == len(words)-1 {
			s.add(word, r)
		}
	}
}

func (s *Secrets) add(value string, r rank) {
	switch {
	case len(value) < shortest:
		return
	case len(value) < longEnough:
		r = possible
	case len(value) < unmistakable:
		r = min(r, likely)
	}
	if s.ranks == nil {
		s.ranks = make(map[string]rank)
	}
	s.ranks[value] = max(r, s.ranks[value])
}

var embedded = sync.OnceValue(func() (patterns struct{ name, value, password, mysql, basic *regexp.Regexp }) {
	patterns.name = regexp.MustCompile(`[\w-]+(?:=|\\?["']?: *)|\B--?[\w-]+ +`)
	patterns.value = regexp.MustCompile(`^\\?["']?(?i:(?:bearer|basic|token) +)?([^\s"'\\;&,$(){}]+)`)
	patterns.password = regexp.MustCompile(`://[^\s:/@]*:([^\s/]+|[^\s/\d][^\s@]*)@`)
	patterns.mysql = regexp.MustCompile(`\w:(\S+)@(?:(?:tcp[46]?|unix)\(|/)`)
	patterns.basic = regexp.MustCompile(`\bBasic ([\w+/]+=*)`)
	return patterns
})

// AddWithin takes the credentials inside a text, such as a command line, a URL, a connection string or JSON:
// passwords, and what follows a secret-sounding name.
func (s *Secrets) AddWithin(text string) {
	patterns := embedded()
	for _, at := range patterns.name.FindAllStringIndex(text, -1) {
		if !safetext.CredentialName(strings.Trim(text[at[0]:at[1]], ` =:"'\`)) {
			continue
		}
		if value := patterns.value.FindStringSubmatch(text[at[1]:]); value != nil && !isPath(value[1]) {
			s.addEscaped(value[1])
		}
	}
	for _, match := range append(patterns.password.FindAllStringSubmatch(text, -1), patterns.mysql.FindAllStringSubmatch(text, -1)...) {
		s.addEscaped(match[1])
	}
	for _, match := range patterns.basic.FindAllStringSubmatch(text, -1) {
		pair, _ := base64.StdEncoding.DecodeString(match[1]) // what is no base64 has no password
		_, password, _ := strings.Cut(string(pair), ":")
		s.add(password, certain)
	}
}

// addEscaped takes a credential that may be written as in a URL.
func (s *Secrets) addEscaped(value string) {
	s.add(value, certain)
	if plain, err := url.PathUnescape(value); err == nil {
		s.add(plain, certain)
	}
}

// AddURL takes a server's address, of which only the [Origin] is shown.
func (s *Secrets) AddURL(address string) {
	u, err := url.Parse(address)
	if err != nil || address == "" {
		return
	}
	s.Add("", address)
	s.origins = map[string]string{address: Origin(address)}
	for name, values := range u.Query() {
		s.Add(name, values[0])
	}
}

// Values returns them all, in no order.
func (s *Secrets) Values() []string { return slices.Collect(maps.Keys(s.ranks)) }

func (s *Secrets) include(other Secrets) {
	for value, r := range other.ranks {
		s.add(value, r)
	}
	if other.origins != nil { // the shares of one server have one address
		s.origins = other.origins
	}
}

func isPath(value string) bool {
	if !strings.HasPrefix(value, "/") {
		return false
	}
	first, _, _ := strings.Cut(value, ":")
	_, err := os.Stat(first)
	return err == nil
}

// Origin is the part of a URL that cannot hold a credential.
func Origin(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return safetext.Hidden
	}
	return u.Scheme + "://" + u.Host
}
