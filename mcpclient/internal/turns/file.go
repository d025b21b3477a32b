package turns

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const suffix = ".turn"

// A sharedRecord is a record in a file, or in memory while there can be no file.
// The file stays open, which gofrs/flock does not allow, so that a change takes five system calls.
type sharedRecord struct {
	folder, name string
	file         *os.File
	record       record
}

// update reports false, and changes nothing, if another process is changing the record.
func (s *sharedRecord) update(change func(*record)) bool {
	err := s.lock()
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false
	}
	if err != nil {
		s.close()
		change(&s.record)
		return true
	}
	defer func() { _ = unix.Flock(int(s.file.Fd()), unix.LOCK_UN) }()
	var data encodedRecord
	if _, err := s.file.ReadAt(data[:], 0); err == nil { // else it is new, or the disk is full
		s.record.decode(data)
	}
	change(&s.record)
	data = s.record.encode()
	_, _ = s.file.WriteAt(data[:], 0) // failing that, the record holds within this pool
	return true
}

// lock locks the file that has the record's name now. A sweep may have removed the one that is open.
func (s *sharedRecord) lock() error {
	for {
		if err := s.open(); err != nil {
			return err
		}
		if err := unix.Flock(int(s.file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
			return err
		}
		var stat unix.Stat_t
		if err := unix.Fstat(int(s.file.Fd()), &stat); err != nil || stat.Nlink > 0 {
			return err
		}
		s.close()
		s.record = record{}
	}
}

func (s *sharedRecord) open() (err error) {
	if s.file != nil {
		return nil
	}
	if s.folder == "" {
		return os.ErrNotExist
	}
	if err := os.MkdirAll(s.folder, 0o700); err != nil {
		return err
	}
	s.file, err = os.OpenFile(filepath.Join(s.folder, s.name+suffix), os.O_RDWR|os.O_CREATE, 0o600)
	return err
}

func (s *sharedRecord) close() (wasOpen bool) {
	if s.file == nil {
		return false
	}
	// A child that is being started has the descriptor too, so closing alone might not unlock it.
	_ = unix.Flock(int(s.file.Fd()), unix.LOCK_UN)
	_ = s.file.Close()
	s.file = nil
	return true
}

// sweep removes the files in which no one writes or waits, also those of processes that were killed.
func sweep(folder string) {
	files, _ := os.ReadDir(folder) // the next sweep tries again
	for _, file := range files {
		name, ours := strings.CutSuffix(file.Name(), suffix)
		if !ours {
			continue
		}
		found := sharedRecord{folder: folder, name: name}
		found.update(func(r *record) {
			if found.file != nil && r.unused() {
				_ = os.Remove(found.file.Name())
			}
		})
		found.close()
	}
}
