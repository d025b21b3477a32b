package agent

import (
	"crypto/sha256"
	"fmt"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// repeats remembers, for each call that has failed, how and how often.
type repeats map[[sha256.Size]byte]repeat

type repeat struct {
	digest [sha256.Size]byte
	times  int
}

// count stops a run in which one call has failed one way in so many turns.
func (r repeats) count(uses []*use, limit int) error {
	counted := make(map[[sha256.Size]byte]bool)
	for _, u := range uses {
		if u.failure == "" && len(r) == 0 {
			continue
		}
		key := sha256.Sum256(append([]byte(u.name+"\x00"), rawjson.Canonical(u.input)...))
		switch {
		case u.failure == "":
			delete(r, key)
		case counted[key]:
		case r[key].digest == u.digest:
			r[key] = repeat{digest: u.digest, times: r[key].times + 1}
		default:
			r[key] = repeat{digest: u.digest, times: 1}
		}
		counted[key] = true
		if r[key].times >= limit {
			why := fmt.Sprintf("%s failed the same way %d times (limits.repeats): %s",
				u.name, limit, safetext.Cut(u.failure, 300))
			return &stop{reason: StopRepeated, why: why}
		}
	}
	return nil
}
