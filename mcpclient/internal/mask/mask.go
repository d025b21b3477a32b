// Package mask keeps one server's secrets out of what is logged, shown, saved or given to a model.
package mask

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// A Masker has all the secrets of a server: its config's, and those that it is sent later. The zero value has none.
type Masker struct {
	mu         sync.Mutex
	configured Secrets
	learned    []header // the latest last
	// fromRank has the secrets of each rank and above. It is made when it is needed, and never changes.
	fromRank *[certain + 1]secretList
}

type header struct{ name, value string }

// Include adds the secrets of a config.
func (m *Masker) Include(secrets Secrets) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.configured.include(secrets)
	m.fromRank = nil
}

// Learn adds a header that a helper or a sign-in has given. Only the latest are kept, as tokens expire.
func (m *Masker) Learn(name, value string) {
	const kept = 64
	m.mu.Lock()
	defer m.mu.Unlock()
	// A shorter one is a region or a flag.
	if h := (header{name, value}); len(value) >= longEnough && !slices.Contains(m.learned, h) {
		m.learned = append(m.learned[max(0, len(m.learned)-kept+1):], h)
		m.fromRank = nil
	}
}

func (m *Masker) from(least rank) secretList {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.fromRank != nil {
		return m.fromRank[least]
	}
	var all Secrets
	all.include(m.configured)
	for _, h := range m.learned {
		all.addWords(h.value, likely)
		all.Add(h.name, h.value)
	}
	m.fromRank = new([certain + 1]secretList)
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	for _, value := range slices.SortedFunc(maps.Keys(all.ranks), longestFirst) {
		s := newSecret(value, cmp.Or(all.origins[value], safetext.Hidden), all.ranks[value])
		for r := range all.ranks[value] + 1 {
			m.fromRank[r] = append(m.fromRank[r], s)
		}
	}
	return m.fromRank[least]
}

// Replace returns text with every secret hidden.
func (m *Masker) Replace(text string) string { return m.from(possible).replace(text) }

// ReplaceJSON is [Masker.Replace] for the strings of valid JSON.
func (m *Masker) ReplaceJSON(data []byte) []byte { return m.from(possible).replaceJSON(data) }

// Credentials hides, in valid JSON, only what is beyond doubt a credential.
func (m *Masker) Credentials(data []byte) []byte { return m.from(certain).replaceJSON(data) }

// Result hides every secret in an MCP result that failed. In another it hides the credentials, if it is for a model.
func (m *Masker) Result(result []byte, forModel bool) []byte {
	switch all := m.from(possible); {
	case all == nil:
	case bytes.Contains(result, []byte(`"isError"`)) && rawjson.Bool(result, "isError"):
		return all.replaceJSON(result)
	case forModel:
		return m.Credentials(result)
	}
	return result
}

// FindsCredential reports whether text has a value that is known to be a credential, and not merely long.
func (m *Masker) FindsCredential(text []byte) bool {
	return slices.ContainsFunc(m.from(likely), func(s secret) bool { return s.mayBeIn(text) && s.pattern().Match(text) })
}

// Clean is [Masker.Replace] for a message that a program reads. It leaves one without a credential as it is.
func (m *Masker) Clean(message []byte) []byte {
	switch {
	case !m.FindsCredential(message):
		return message
	case rawjson.Check(message) == nil:
		return m.ReplaceJSON(message)
	}
	return []byte(m.Replace(string(message)))
}

// Wrap returns err with masked text and its chain intact.
func (m *Masker) Wrap(err error) error { return maskedError{m.Replace(err.Error()), err} }

// Unknown is [Masker.Wrap] for credentials that no one has named yet, and that show by their place in err's text.
func Unknown(err error) error {
	var m Masker
	m.configured.AddWithin(err.Error())
	return maskedError{m.from(certain).replace(err.Error()), err}
}

type maskedError struct {
	text string
	err  error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.err }
