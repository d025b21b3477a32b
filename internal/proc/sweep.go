package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A record is an empty file whose name describes one running group, so it is
// never half written. The mark alone would not do: a process that left the
// group carries it too.
//
// The fields are the version; the owner's space, pid and start; the child's
// serial number; and its pid and start.
const recordFormat = "v1_%x_%d_%d_%d_%d_%d"

// anyRecord matches the records of every version.
const anyRecord = "v[0-9]*_*"

// foreignAge is how long a record is kept that may be in use by another
// machine, container or version.
const foreignAge = 30 * 24 * time.Hour

var recordFolder atomic.Pointer[string]

// RecordIn has this process record its children's groups in folder, for a later
// [Sweep]. If folder cannot be written, a private one in the temporary directory
// serves; if that fails too, children run unrecorded.
func RecordIn(folder string) { recordFolder.Store(&folder) }

// Sweep stops the groups recorded in folder whose owner died without stopping them.
func Sweep(folder string) {
	var stopping sync.WaitGroup
	for _, place := range places(folder) {
		if !private(place) {
			continue
		}
		entries, _ := os.ReadDir(place)
		for _, entry := range entries {
			if isRecord, _ := filepath.Match(anyRecord, entry.Name()); isRecord {
				stopping.Go(func() { sweepRecord(filepath.Join(place, entry.Name())) })
			}
		}
	}
	stopping.Wait()
}

func sweepRecord(path string) {
	g, ok := parseRecord(filepath.Base(path))
	if !ok || g.mark.owner.space != self().space {
		info, err := os.Lstat(path)
		if err == nil && time.Since(info.ModTime()) > foreignAge {
			removeRecord(path)
		}
		return
	}
	if g.mark.owner.Alive() {
		return
	}
	// A command that a stray runs must not end itself.
	if g.id == syscall.Getpgrp() {
		return
	}
	if g.proven() {
		g.stop(0)
	}
	removeRecord(path)
}

func places(folder string) []string { return []string{folder, SpareFolder()} }

// SpareFolder has the records if their usual folder cannot be written.
func SpareFolder() string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("mcpbridge-groups-%d", os.Geteuid()))
}

// private reports whether only this user can put a record in folder.
func private(folder string) bool {
	info, err := os.Lstat(folder)
	if err != nil || !info.IsDir() || info.Mode().Perm()&0o022 != 0 {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// writeRecord returns the record's path, or "" if there is none.
func writeRecord(g group) string {
	folder := recordFolder.Load()
	if folder == nil {
		return ""
	}
	for _, place := range places(*folder) {
		err := os.MkdirAll(place, 0o700)
		if err != nil || !private(place) {
			continue
		}
		path := filepath.Join(place, recordName(g))
		err = os.WriteFile(path, nil, 0o600)
		if err == nil {
			return path
		}
	}
	return ""
}

func removeRecord(path string) {
	if path != "" {
		_ = os.Remove(path) // one that stays is harmless, as the sweep asks for proof
	}
}

func recordName(g group) string {
	by := g.mark.owner
	return fmt.Sprintf(recordFormat, by.space, by.pid, by.began, g.mark.serial, g.id, g.began)
}

func parseRecord(name string) (g group, ok bool) {
	by := &g.mark.owner
	_, err := fmt.Sscanf(name, recordFormat, &by.space, &by.pid, &by.began, &g.mark.serial, &g.id, &g.began)
	// To kill(2), groups 0 and 1 mean the caller's own and every process.
	return g, err == nil && g.id > 1
}
