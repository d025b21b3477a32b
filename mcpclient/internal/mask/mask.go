// Package mask keeps one server's secrets out of what is logged, shown or saved.
package mask

import (
	"bytes"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const hidden = "[hidden]"

// The lengths from which a value is hidden: under a secret-sounding name, and under any other.
const shortest, longEnough = 4, 8

// Secrets are values to hide. The zero value has none.
type Secrets struct {
	shown       map[string]string // what stands in place of each
	credentials []string          // those that stood under a secret-sounding name
}

// Add takes a value under a secret-sounding name, and any other that is long enough
// to be a credential and is not a path. It may look for a file of that path.
func (s *Secrets) Add(name, value string) {
	named := safetext.SecretName(name)
	words := strings.Fields(value)
	if named && len(value) >= longEnough && len(words) > 0 && len(words[len(words)-1]) >= shortest {
		s.credentials = append(s.credentials, words[len(words)-1]) // without a scheme such as Bearer
	}
	if named && len(value) >= shortest || len(value) >= longEnough && !isPath(value) {
		s.hide(value, hidden)
		// Servers print the token without its scheme, and a key line by line.
		for _, word := range words {
			if len(word) >= longEnough {
				s.hide(word, hidden)
			}
		}
	}
	if u, err := url.Parse(value); err == nil {
		if password, _ := u.User.Password(); len(password) >= shortest {
			s.hide(password, hidden)
		}
	}
}

// AddURL takes a server's address, of which only the [Origin] is shown.
func (s *Secrets) AddURL(address string) {
	u, err := url.Parse(address)
	if err != nil || address == "" {
		return
	}
	s.Add("", address)
	s.hide(address, Origin(address))
	for name, values := range u.Query() {
		s.Add(name, values[0])
	}
}

func (s *Secrets) hide(secret, shown string) {
	if s.shown == nil {
		s.shown = make(map[string]string)
	}
	s.shown[secret] = shown
}

func (s *Secrets) include(other Secrets) {
	for secret, shown := range other.shown {
		s.hide(secret, shown)
	}
	s.credentials = lists.Distinct(append(s.credentials, other.credentials...))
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
		return hidden
	}
	return u.Scheme + "://" + u.Host
}

// A Masker has all the secrets of a server: its config's, and those that it is sent later. The zero value has none.
type Masker struct {
	mu         sync.Mutex
	configured Secrets
	learned    []string // the latest last
	combined   *combined
}

// combined is made when it is needed, and never changes.
type combined struct {
	replacer    *strings.Replacer
	credentials [][]byte
}

// Include adds the secrets of a config.
func (m *Masker) Include(secrets Secrets) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.configured.include(secrets)
	m.combined = nil
}

// Learn adds the value of a header that a helper or a sign-in has given. Only the latest are kept, as tokens expire.
func (m *Masker) Learn(value string) {
	const kept = 64
	m.mu.Lock()
	defer m.mu.Unlock()
	if value != "" && !slices.Contains(m.learned, value) {
		m.learned = append(m.learned[max(0, len(m.learned)-kept+1):], value)
		m.combined = nil
	}
}

func (m *Masker) current() *combined {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.combined != nil {
		return m.combined
	}
	var all Secrets
	all.include(m.configured)
	for _, value := range m.learned {
		if len(value) >= longEnough { // a shorter one is a region or a flag
			all.Add("secret", value)
		}
	}
	var pairs []string
	longestFirst := func(a, b string) int { return len(b) - len(a) }
	for _, secret := range slices.SortedFunc(maps.Keys(all.shown), longestFirst) {
		pairs = append(pairs, secret, all.shown[secret])
	}
	m.combined = &combined{replacer: strings.NewReplacer(pairs...)}
	for _, credential := range all.credentials {
		m.combined.credentials = append(m.combined.credentials, []byte(credential))
	}
	return m.combined
}

// Replace returns text with every secret hidden.
func (m *Masker) Replace(text string) string { return m.current().replacer.Replace(text) }

// FindsCredential reports whether text has a value that is known to be a credential, and not merely long.
func (m *Masker) FindsCredential(text []byte) bool {
	found := func(credential []byte) bool { return bytes.Contains(text, credential) }
	return slices.ContainsFunc(m.current().credentials, found)
}

// Clean is [Masker.Replace] for a message that a program reads. It leaves one without a credential as it is.
func (m *Masker) Clean(message []byte) []byte {
	if !m.FindsCredential(message) {
		return message
	}
	return []byte(m.Replace(string(message)))
}

// Wrap returns err with masked text and its chain intact.
func (m *Masker) Wrap(err error) error { return maskedError{m.Replace(err.Error()), err} }

type maskedError struct {
	text string
	err  error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.err }
