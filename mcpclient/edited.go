package mcpclient

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A codeFile is a server's program or script, as it was when the server started.
type codeFile struct {
	path string
	info os.FileInfo
}

var scriptTypes = strings.Fields(".js .mjs .cjs .ts .mts .cts .py .pyz .rb .php .pl .lua .sh .go .jar .dll")

// codeFiles leaves out the other files that [Config.fileStamps] has, as a server may itself write to its database.
func (c Config) codeFiles() (files []codeFile) {
	if c.Command == "" {
		return nil
	}
	program, _ := c.program()
	paths := []string{program}
	for i, path := range c.argumentPaths() {
		if ext := filepath.Ext(path); slices.Contains(scriptTypes, ext) || i == 0 && ext == "" {
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			files = append(files, codeFile{path: path, info: info})
		}
	}
	return files
}

// edited is false of a file that is gone, as nothing could be started from it.
// It goes by no stamp, which also changes when a package manager makes a hard link to the file.
func (f codeFile) edited() bool {
	now, err := os.Stat(f.path)
	return err == nil && (!os.SameFile(now, f.info) || now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime()))
}

// StopIfEdited stops a server whose program or script has changed since its start, so that its next use gets the
// new code. If that could lose a call or some state, it keeps running, and kept is the file that has changed.
func (s *Server) StopIfEdited() (kept string) {
	sup := s.sup
	sup.lock()
	r, running := sup.run, sup.phase.running()
	var failed []codeFile
	if sup.phase == down && r != nil {
		failed = r.code
	}
	sup.mu.Unlock()
	if slices.ContainsFunc(failed, codeFile.edited) { // it may be mended, so its next start does not wait
		sup.lock()
		sup.health.forgive()
		sup.mu.Unlock()
	}
	if !running {
		return ""
	}
	at := r.edited.Take(func() int { return slices.IndexFunc(r.code, codeFile.edited) })
	if at < 0 {
		return ""
	}
	sup.lock()
	defer sup.mu.Unlock()
	if !r.serving() {
		return ""
	}
	// Even the reads of a private copy are about what its caller has set up, such as an open page.
	hasState := len(r.usage.writers) > 0 || len(sup.subscriptions) > 0 || r.usage.called && sup.id.private != ""
	if hasState || r.conn.InFlight() > 0 {
		return r.code[at].path
	}
	sup.log.Info().Str("file", r.code[at].path).Msg("stopped, as its code has changed")
	r.conn.Fail(errIdle)
	sup.noteDeath()
	return ""
}
