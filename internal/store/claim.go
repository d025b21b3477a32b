package store

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Claim makes its holder the daemon of a state directory, and says where that
// listens. Commands that look for sockets elsewhere, as those of cron do, find it by this.
type Claim struct {
	lock *flock.Flock
	file os.FileInfo
}

type claimed struct {
	Socket string `json:"socket"`
	// State is the daemon's spelling of the directory, after which its sockets are named.
	State Dir `json:"state,omitzero"`
}

// claimPath has the host's name in it, since machines that share a home cannot share a socket.
func (d Dir) claimPath() string {
	host, _ := os.Hostname()
	if runtime.GOOS == "darwin" { // where the name changes with the network
		host = ""
	}
	return d.Path("daemon-" + Digest([]byte(host))[:8] + ".json")
}

// ErrClaimed reports that the state directory has a daemon already.
var ErrClaimed = errors.New("the state directory has a daemon")

// Claim says that this process is the daemon, and listens on socket.
func (d Dir) Claim(socket string) (*Claim, error) {
	path := d.claimPath()
	if err := makeParent(path); err != nil {
		return nil, err
	}
	c := &Claim{lock: flock.New(path)}
	locked, err := TakeLock(c.lock)
	if err != nil {
		return nil, unwritable(err)
	}
	if !locked {
		return nil, ErrClaimed
	}
	// The file is the lock, so it is written in place. A reader who finds it half written tries again.
	record := document[claimed]{Version: version, Data: claimed{Socket: socket, State: d}}
	err = os.WriteFile(path, rawjson.Marshal(record), 0o600)
	if err == nil {
		c.file, err = os.Stat(path)
	}
	if err != nil {
		c.Release()
		return nil, unwritable(err)
	}
	return c, nil
}

// Intact reports whether the claim's file is still in its place.
func (c *Claim) Intact() bool {
	now, err := os.Stat(c.lock.Path())
	return err == nil && os.SameFile(now, c.file)
}

// Release lets another process be the daemon.
func (c *Claim) Release() { _ = c.lock.Close() }

// Daemon reports whether the state directory has a daemon, and its socket. That may be "" while it starts.
func (d Dir) Daemon() (socket string, running bool) {
	if !Locked(d.claimPath()) {
		return "", false
	}
	claim, _ := load[claimed](d.claimPath())
	return claim.Socket, true
}

// AsDaemonSpells returns d as its latest daemon has written it, which a link on the way may make different.
func (d Dir) AsDaemonSpells() Dir {
	claim, _ := load[claimed](d.claimPath())
	return cmp.Or(claim.State, d)
}

// Locked reports whether a process holds the lock on the file at path.
func Locked(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// TakeLock waits out the instant for which [Locked] holds a lock.
func TakeLock(lock *flock.Flock) (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Millisecond)
	defer cancel()
	locked, err := lock.TryLockContext(ctx, 5*time.Millisecond)
	if ctx.Err() != nil {
		return locked, nil
	}
	return locked, err
}
