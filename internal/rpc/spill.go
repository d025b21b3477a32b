package rpc

import (
	"encoding/json"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// largeResult is the size from which a result counts as unread. Smaller ones are bounded by their number.
	largeResult = 32 << 10
	// maxUnread is how much of the results that wait for a group of peers is kept in memory.
	maxUnread = 64 << 20
)

// A Spill says where results wait once a group of connections has too many in memory.
// The size of an answer is not known until it is there, and by then it must not be lost.
type Spill struct {
	// Dir is a private folder on disk, which is made if need be.
	Dir string
	// Unread returns the sum of [Conn.Unread] over the group.
	Unread func() int
}

// Unread returns the bytes of memory in which large results wait for the peer.
func (c *Conn) Unread() int { return int(c.unread.Load()) }

// keep returns result as it is to wait for the peer. Call release once it has been sent.
func (c *Conn) keep(result json.RawMessage) (kept json.RawMessage, release func()) {
	size := len(result)
	c.unread.Add(int64(size))
	uncount := func() { c.unread.Add(-int64(size)) }
	if others := c.opts.Spill.Unread() - size; others < maxUnread {
		return result, uncount
	}
	mapped, err := moveToDisk(c.opts.Spill.Dir, result)
	if err != nil { // a full disk must not lose an answer
		return result, uncount
	}
	uncount()
	return mapped, func() { _ = unix.Munmap(mapped) }
}

// moveToDisk returns data mapped from a file that has no name. That takes no memory until it is read.
func moveToDisk(dir string, data []byte) ([]byte, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "unread-")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_ = os.Remove(file.Name())
	if _, err := file.Write(data); err != nil {
		return nil, err
	}
	return unix.Mmap(int(file.Fd()), 0, len(data), unix.PROT_READ, unix.MAP_SHARED)
}
