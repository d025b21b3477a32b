package turns

import (
	"encoding/binary"
	"time"
)

const (
	// placeKept is how long the first in line keeps its place without asking again.
	placeKept = 100 * time.Millisecond
	// overdueKept is how long a write that has not ended is thought to be running. Its process may have been killed.
	overdueKept = time.Minute
)

// A record is the state of a line. Its times are Unix nanoseconds, which other processes can read.
type record struct {
	holder  lease
	overdue lease // the latest holder to be passed over
	// The waiter that came first, and when it last asked.
	firstArrived, firstAsked int64
}

// fields are in the order that they have in a file, where each takes eight bytes.
func (r *record) fields() [6]*int64 {
	return [...]*int64{&r.holder.id, &r.holder.since, &r.overdue.id, &r.overdue.since, &r.firstArrived, &r.firstAsked}
}

type encodedRecord [6 * 8]byte

func (r *record) encode() (data encodedRecord) {
	for i, field := range r.fields() {
		binary.LittleEndian.PutUint64(data[8*i:], uint64(*field))
	}
	return data
}

func (r *record) decode(data encodedRecord) {
	for i, field := range r.fields() {
		*field = int64(binary.LittleEndian.Uint64(data[8*i:]))
	}
}

// A lease is the zero value if no one has it.
type lease struct {
	id    int64
	since int64
}

// recent is false of a time far ahead too, so that a clock which is set back holds no one up.
func recent(at int64, within time.Duration) bool { return time.Since(time.Unix(0, at)).Abs() < within }

// claim takes the turn if it is free, and no one has waited longer.
func (r *record) claim(id int64, arrived time.Time) (taken, overlaps bool) {
	if recent(r.firstAsked, placeKept) && r.firstArrived < arrived.UnixNano() {
		return false, false
	}
	now := time.Now().UnixNano()
	if recent(r.holder.since, Longest) {
		r.firstArrived, r.firstAsked = arrived.UnixNano(), now
		return false, false
	}
	if r.holder.id != 0 {
		r.overdue = r.holder
	}
	*r = record{holder: lease{id: id, since: now}, overdue: r.overdue}
	return true, recent(r.overdue.since, overdueKept)
}

func (r *record) release(id int64) {
	if r.holder.id == id {
		r.holder = lease{}
	}
	if r.overdue.id == id {
		r.overdue = lease{}
	}
}

// unused reports whether an empty record would do as well.
func (r *record) unused() bool {
	writing := recent(r.holder.since, overdueKept) || recent(r.overdue.since, overdueKept)
	return !writing && !recent(r.firstAsked, placeKept)
}
