package main

import (
	"fmt"
	"os"
	"os/exec"
	"time"
)

// sandbox measures what confinement adds to a trivial server, beside Anthropic's sandbox runtime.
// mcpbridge starts all three, so they differ only in what stands around the server.
func (l *lab) sandbox() {
	const host = "127.0.0.1:9" // is never dialled; with a host allowed, both run their proxies
	work := l.dir + "/granted"
	check(os.Mkdir(work, 0o700))
	theirRules := l.write("srt.json", object{
		"filesystem": object{"allowWrite": []string{work}, "denyRead": []string{}, "denyWrite": []string{}},
		"network":    object{"allowedDomains": []string{"127.0.0.1"}, "deniedDomains": []string{}},
	})
	confined := entry("server")
	confined["sandbox"] = object{
		"filesystem": object{"allowWrite": []string{work}},
		"network":    object{"allowedDomains": []string{host}},
	}
	wrapped := entry("srt", "--settings", theirRules, must(exec.LookPath("server")))

	var setups []*setup
	var starts []timing
	for _, server := range []object{entry("server"), confined, wrapped} {
		server["cwd"] = work
		s := l.setup(object{"s": server})
		setups = append(setups, s)
		starts = append(starts, s.firstCall)
	}
	t := medians(starts...)
	ours, theirs := t[1]-t[0], t[2]-t[0]
	report("Start and first call: unconfined; confined; sandbox-runtime",
		"%s; %s; %s", short(t[0]), short(t[1]), short(t[2]))
	report("Added start time: mcpbridge; sandbox-runtime; ratio",
		"%s; %s; **%.1fx**", short(ours), short(theirs), float64(theirs)/float64(ours))

	for _, s := range setups {
		s.firstCall()
	}
	time.Sleep(3 * time.Second)
	plain := setups[0].footprint()
	added := func(s *setup) string {
		f := s.footprint()
		return fmt.Sprintf("%.1f MB and %s", f.megabytes-plain.megabytes, countProcesses(f.processes-plain.processes))
	}
	report("Added memory: mcpbridge; sandbox-runtime", "%s; %s", added(setups[1]), added(setups[2]))
}

// firstCall times a call that has to start its server, in a new daemon that is already listening.
func (s *setup) firstCall() time.Duration {
	s.ours("tools") // saves the listing, so that the next daemon starts no server by itself
	running := processTree(s.status("pid"))
	s.ours("stop")
	awaitExit(running)
	expect(s.status("servers.0.state"), "idle")
	return timed(func() { expect(s.ours("call", "s__echo"), "pong") })()
}

// footprint is that of the daemon and all its descendants.
func (s *setup) footprint() footprint { return footprintOf(processTree(s.status("pid"))) }
