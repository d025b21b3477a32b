package turns

import "time"

const (
	// placeKept is how long the first in line keeps its place without asking again.
	placeKept = 100 * time.Millisecond
	// overdueKept is how long a write that has not ended is thought to be running. Its process may have been killed.
	overdueKept = time.Minute
)

// A record is the state of a line. Its times are Unix nanoseconds, which other processes can read.
type record struct {
	Holder  lease
	Overdue lease // the latest holder to be passed over
	// The waiter that came first, and when it last asked.
	FirstArrived, FirstAsked int64
}

// A lease is the zero value if no one has it.
type lease struct {
	ID    uint64
	Since int64
}

// recent is false of a time far ahead too, so that a clock which is set back holds no one up.
func recent(at int64, within time.Duration) bool { return time.Since(time.Unix(0, at)).Abs() < within }

// claim takes the turn if it is free, and no one has waited longer.
func (r *record) claim(id uint64, arrived time.Time) (taken, overlaps bool) {
	if recent(r.FirstAsked, placeKept) && r.FirstArrived < arrived.UnixNano() {
		return false, false
	}
	now := time.Now().UnixNano()
	if recent(r.Holder.Since, Longest) {
		r.FirstArrived, r.FirstAsked = arrived.UnixNano(), now
		return false, false
	}
	if r.Holder.ID != 0 {
		r.Overdue = r.Holder
	}
	*r = record{Holder: lease{ID: id, Since: now}, Overdue: r.Overdue}
	return true, recent(r.Overdue.Since, overdueKept)
}

func (r *record) release(id uint64) {
	if r.Holder.ID == id {
		r.Holder = lease{}
	}
	if r.Overdue.ID == id {
		r.Overdue = lease{}
	}
}

// unused reports whether an empty record would do as well.
func (r *record) unused() bool {
	writing := recent(r.Holder.Since, overdueKept) || recent(r.Overdue.Since, overdueKept)
	return !writing && !recent(r.FirstAsked, placeKept)
}
