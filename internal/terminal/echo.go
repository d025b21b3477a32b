package terminal

import (
	"os"

	"golang.org/x/sys/unix"
)

// HideTyping keeps keys from being shown until the returned function is called, as they would move the cursor
// out of the live rows. They stay for whoever reads next. In a pipeline, the terminal may be another program's.
func (p *Person) HideTyping() (restore func()) {
	if !Is(os.Stdout) || !decorated(os.Stderr) || !p.setEcho(false) {
		return func() {}
	}
	return func() { p.setEcho(true) }
}

// setEcho reports whether it has changed the setting.
func (p *Person) setEcho(on bool) bool {
	fd := int(p.tty.Fd())
	settings, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil || !inForeground(fd) || (settings.Lflag&unix.ECHO != 0) == on {
		return false
	}
	settings.Lflag ^= unix.ECHO
	return unix.IoctlSetTermios(fd, setTermios, settings) == nil
}

func inForeground(fd int) bool {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}
