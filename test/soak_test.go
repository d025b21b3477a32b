package test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var (
	soakLength = flag.Duration("soak", 6*time.Second, "how long TestSoak has traffic; from 1m on it also checks memory")
	soakSeed   = flag.Uint64("soak.seed", 1, "the seed of TestSoak's choices")
)

const (
	soakCallers = 3
	soakIdle    = 2 * time.Second
	// The service's scope is in this folder.
	serviceScope = "work"
	// A project whose rules deny the server "shared".
	strictScope = "strict"
)

var soakScopes = []string{serviceScope, "other", strictScope}

// A soak is a service under mixed traffic and faults.
type soak struct {
	*user
	address string
	service *process
	scopes  map[string]*user
	book    *book
	edits   int

	registry      *packageRegistry
	version       string   // of the package in the config
	connectedArgs []string // what the connected client gives to mcpbridge
}

// TestSoak mixes all ways in with rules, approvals, installs and faults, and then compares what callers were told
// with what the servers ran. The seed fixes each caller's choices and the faults, but not how they interleave.
// For the long form:
//
//	go test ./test -run 'TestSoak$' -v -timeout 20m -soak 10m -soak.seed 7
func TestSoak(t *testing.T) {
	t.Parallel()
	s := newSoak(t)
	defer func() {
		s.book.audit(testkit.Read(s.journal))
		_, downloads := s.registry.counts()
		t.Logf("seed %d, %d packages downloaded\n%s", *soakSeed, downloads, s.book.summary())
	}()
	s.everyWayWorks()
	s.everyCaseWorks()
	s.traffic(1, *soakLength/2, slices.Concat(lesserFaults, daemonFaults))

	// One daemon lives through the second half, so that what it leaks adds up.
	s.everyWayWorks()
	before := s.footprintAtRest()
	s.traffic(2, *soakLength/2, lesserFaults)
	s.everyWayWorks()
	s.noQuestionIsLeft()
	s.comesBackTo(before)

	s.ok("stop", "--all")
	s.service.ends(0)
	gone(t, s.serversLeft()...)
}

func newSoak(t *testing.T) *soak {
	s := &soak{user: newUser(t), address: fmt.Sprint("127.0.0.1:", lastingPort(t)), book: newBook(t)}
	s.api.Play(obedientModel)
	s.startRegistry()
	s.editConfig()
	s.connectClient()
	s.scopes = map[string]*user{
		serviceScope: s.user,
		"other":      s.folder("other"),
		strictScope:  s.project(strictScope, object{}, object{"permissions": object{"deny": []string{"shared__*"}}}),
	}
	s.startService()
	return s
}

// obedientModel makes the call that a prompt spells out as "TOOL INPUT", and then repeats the result.
func obedientModel(request *standin.Request) standin.Turn {
	last := strings.TrimSpace(request.Last().String())
	if len(request.Messages) > 1 {
		return standin.Say("It said: " + last)
	}
	name, input, _ := strings.Cut(last, " ")
	return standin.Use(name, input)
}

// lasting prepares a command that has no time limit.
func (u *user) lasting(args ...string) *process {
	p := u.prepare("mcpbridge", args...)
	p.Cancel = nil
	p.WaitDelay = 0
	return p
}

func (s *soak) startService() {
	p := s.lasting("serve", "--listen", s.address)
	testkit.Equal(s.t, p.Start(), nil)
	s.service = p
	s.t.Cleanup(func() {
		_ = p.Process.Kill()
		_ = p.Wait()
	})
	testkit.Eventually(s.t, "the service", func() bool {
		return listening.MatchString(p.stderr.String()) || !alive(p.Process.Pid)
	})
	if !listening.MatchString(p.stderr.String()) {
		_ = p.Wait()
		s.t.Fatalf("serve ended: %s", p.stderr.String())
	}
}

// everyWayWorks has a write acknowledged by each way in, and an update heard.
func (s *soak) everyWayWorks() {
	c := s.newCaller(0)
	defer c.close()
	for _, way := range soakWays {
		testkit.Eventually(s.t, "a write by "+way.name, func() bool {
			v := &visit{caller: c, way: way, scope: serviceScope, server: "local"}
			v.run()
			return slices.ContainsFunc(v.writes, (*soakWrite).acknowledged)
		})
	}
	testkit.Eventually(s.t, "an update of a resource", func() bool {
		(&visit{caller: c, way: soakWays[len(soakWays)-1], scope: serviceScope, server: "local"}).run()
		return s.book.counted("updates heard") > 0
	})
}

// traffic injects faults while callers are at work. It lasts for length, and until each fault has had its turn.
func (s *soak) traffic(stretch uint64, length time.Duration, faults []soakFault) {
	stop := make(chan struct{})
	var callers sync.WaitGroup
	defer callers.Wait()
	defer close(stop)
	for i := range uint64(soakCallers) {
		c := s.newCaller(stretch*100 + i + 1)
		callers.Go(func() { c.visitUntil(stop) })
	}
	random := rand.New(rand.NewPCG(*soakSeed, stretch*100))
	longestPause := min(length/16, 2*time.Second)
	for end := time.Now().Add(length); time.Now().Before(end) && !s.t.Failed(); {
		for _, i := range random.Perm(len(faults)) {
			time.Sleep(time.Duration(random.Float64() * float64(longestPause)))
			s.inject(faults[i], random)
		}
	}
}

// inject mostly lets a fault fall at the worst time, when writes have run and are not yet answered.
func (s *soak) inject(fault soakFault, random *rand.Rand) {
	hold := s.home + "/hold"
	if random.IntN(4) > 0 {
		testkit.Write(s.t, hold, "")
		time.Sleep(200 * time.Millisecond)
	}
	fault.inject(s, random)
	_ = os.Remove(hold)
	s.book.count("fault: " + fault.name)
	if s.service.ProcessState != nil {
		s.startService()
	}
}

type soakFault struct {
	name   string
	inject func(*soak, *rand.Rand)
}

var lesserFaults = []soakFault{
	{"config edited", func(s *soak, random *rand.Rand) { s.editConfig(pick(random, soakServers)) }},
	{"server killed", (*soak).killServer},
	{"package updated", (*soak).updatePackage},
	{"installations damaged", (*soak).damageInstallations},
	{"client connected anew", (*soak).reconnectClient},
	{"scope stopped", func(s *soak, random *rand.Rand) { s.scopes[pick(random, soakScopes[1:])].ok("stop") }},
}

var daemonFaults = []soakFault{
	{"daemon killed", func(s *soak, _ *rand.Rand) {
		testkit.Equal(s.t, s.service.Process.Kill(), nil)
		_ = s.service.Wait()
	}},
	{"daemon stopped", func(s *soak, _ *rand.Rand) {
		s.ok("stop", "--all")
		s.service.ends(0)
	}},
}

func (s *soak) killServer(random *rand.Rand) {
	choice := random.Int()
	var pids []int
	testkit.Eventually(s.t, "a server to kill", func() bool {
		for _, server := range s.statusOfAll().Processes {
			if server.PID > 0 {
				pids = append(pids, server.PID)
			}
		}
		return pids != nil
	})
	_ = syscall.Kill(pids[choice%len(pids)], syscall.SIGKILL) // it may have just ended
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// serversLeft returns the running servers of any daemon so far. Other processes and threads may have their pids by now.
func (s *soak) serversLeft() []int {
	pids := make(map[int]bool)
	for _, pid := range s.pids() {
		isProcess := strings.Contains(testkit.Read(fmt.Sprintf("/proc/%d/status", pid)), fmt.Sprintf("Tgid:\t%d\n", pid))
		if isProcess && alive(pid) && strings.Contains(testkit.Read(fmt.Sprintf("/proc/%d/cmdline", pid)), s.home) {
			pids[pid] = true
		}
	}
	return slices.Collect(maps.Keys(pids))
}

// A footprint is what the service holds. Without /proc, only its goroutines and memory are known.
type footprint struct {
	goroutines, descriptors, children, servers int
	heapKB, residentKB                         int
}

func (s *soak) footprint() footprint {
	metrics := post(s.t, "http://"+s.address+"/metrics", "")
	metric := func(name string) int {
		_, after, _ := strings.Cut(metrics, "\n"+name+" ")
		var value float64
		_, _ = fmt.Sscan(after, &value)
		return int(value)
	}
	pid := s.service.Process.Pid
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	children := 0
	for _, thread := range threads {
		children += len(strings.Fields(testkit.Read(fmt.Sprintf("/proc/%d/task/%s/children", pid, thread.Name()))))
	}
	return footprint{
		goroutines:  metric("go_goroutines"),
		descriptors: len(descriptors),
		children:    children,
		servers:     len(s.serversLeft()),
		heapKB:      metric("go_memstats_heap_alloc_bytes") >> 10,
		residentKB:  metric("process_resident_memory_bytes") >> 10,
	}
}

func isLongSoak() bool { return *soakLength >= time.Minute }

// footprintAtRest measures the service with only its own scope open, and one copy of each of its servers running.
func (s *soak) footprintAtRest() footprint {
	for _, scope := range soakScopes[1:] {
		s.scopes[scope].ok("stop")
	}
	// The profile has its own copy of "own". MCP clients, which take no questions, have two of the connected
	// server: one on stdio and one on HTTP. Which of these are running is a matter of chance.
	testkit.Eventually(s.t, "no copy of a client that has gone", func() bool {
		return len(s.serversLeft()) <= len(soakServers)+3
	})
	s.editConfig(soakServers...)
	for _, server := range soakServers {
		s.awaitServer(server)
	}
	s.api.CloseClientConnections()
	testkit.Eventually(s.t, "one copy of each server", func() bool { return len(s.serversLeft()) <= len(soakServers) })
	if isLongSoak() {
		time.Sleep(5 * soakIdle) // for sessions to end, and memory to be given back
	}
	return s.footprint()
}

func (s *soak) awaitServer(server string) {
	var failure string
	defer func() {
		if failure != "" {
			s.t.Logf("the last call said: %s\n%s", failure, s.ok("logs", server))
		}
	}()
	testkit.Eventually(s.t, "the server "+server, func() bool {
		call := s.start("call", server+"__write", "tag=rest")
		failure = ""
		if call.Wait() != nil {
			failure = call.stdout.String() + call.stderr.String()
			return false
		}
		return true
	})
}

func (s *soak) comesBackTo(before footprint) {
	const (
		spare       = 2 // for the connection that measures
		spareHeapKB = 3 << 10
		spareKB     = 12 << 10
	)
	after := s.footprintAtRest()
	defer func() { s.t.Logf("\nbefore %+v\nafter  %+v\nservers %+v", before, after, s.statusOfAll().Processes) }()
	if isLongSoak() && (after.heapKB > before.heapKB+spareHeapKB || after.residentKB > before.residentKB+spareKB) {
		s.t.Error("the service's memory has grown")
	}
	testkit.Eventually(s.t, "no more goroutines, descriptors or processes than before", func() bool {
		now := s.footprint()
		now.heapKB, now.residentKB = after.heapKB, after.residentKB // measuring makes garbage
		after = now
		return now.goroutines > 0 && now.goroutines <= before.goroutines+spare &&
			now.descriptors <= before.descriptors+spare &&
			now.children <= before.children && now.servers <= len(soakServers)
	})
}
