package sandbox

import (
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// mountPrivate puts new file systems in place of the machine's /proc, terminals and shared memory, and grants them.
func mountPrivate(o *order) error {
	for _, folder := range o.Private {
		var err error
		switch folder {
		case procFolder:
			err = mountProc(&o.Layout)
		case terminalsFolder:
			err = mountTerminals(&o.Layout)
		case memoryFolder:
			err = mountMemory(o)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", folder, err)
		}
	}
	return nil
}

// mountProc shows the server's own processes. What else is there stays hidden, unless it is granted.
func mountProc(l *layout) error {
	if err := unix.Mount("proc", procFolder, "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	entries, err := os.ReadDir(procFolder)
	for _, entry := range entries {
		path := procFolder + "/" + entry.Name()
		granted := slices.ContainsFunc(l.Grants, func(g grant) bool { return within(path, g.Path) })
		if !granted && entry.Name() != "1" && entry.Type()&os.ModeSymlink == 0 {
			l.Holes = append(l.Holes, hole{Path: path, Hidden: true})
		}
	}
	l.Grants = append(l.Grants, grant{Path: procFolder, Access: mayRead})
	return err
}

func mountTerminals(l *layout) error {
	err := unix.Mount("devpts", terminalsFolder, "devpts", unix.MS_NOSUID, "newinstance,ptmxmode=0666,max=256")
	if err != nil {
		return err
	}
	// It has no terminal of the user's, so /dev/tty can only be one of these.
	for _, path := range []string{terminalsFolder, "/dev/ptmx", "/dev/tty"} {
		l.Grants = append(l.Grants, grant{Path: resolve(path).path, Access: mayWrite, Terminal: true})
	}
	l.Links = append(l.Links, resolve("/dev/ptmx").links...)
	return bind(terminalsFolder+"/ptmx", resolve("/dev/ptmx").path, 0)
}

func mountMemory(o *order) error {
	if err := unix.Mount("sandbox", memoryFolder, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777"); err != nil {
		return err
	}
	o.Layout.Grants = append(o.Layout.Grants, grant{Path: memoryFolder, Access: mayWrite, Sockets: true})
	// A socket's path has at most 107 bytes, and Chromium adds 45 to TMPDIR.
	const longest, short = 60, memoryFolder + "/tmp"
	if at := slices.Index(o.Env, "TMPDIR="+o.Temp); at >= 0 && len(o.Temp) > longest {
		o.Env[at] = "TMPDIR=" + short
		return os.Symlink(o.Temp, short)
	}
	return nil
}
