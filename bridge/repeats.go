package bridge

import (
	"crypto/sha256"
	"fmt"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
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
			r[key] = repeat{u.digest, r[key].times + 1}
		default:
			r[key] = repeat{u.digest, 1}
		}
		if counted[key] = true; r[key].times >= limit {
			return &stop{StopRepeated, fmt.Sprintf("%s failed the same way %d times (limits.repeats): %s", u.name, limit, u.failure[:runeStart(u.failure, 300)])}
		}
	}
	return nil
}
