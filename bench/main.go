// Command bench times mcpbridge beside its peers, in front of one trivial
// server and of eight published ones.
// It checks every answer, prints tables and draws the README's chart.
// Start it with bench/run.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
)

var (
	rounds = flag.Int("rounds", 15, "interleaved rounds for each row")
	only   = flag.String("only", "", "run only the rows that match this regexp, and draw no chart")

	agentsOnly = flag.Bool("agents-offline", false, "the benchmark gives this to its copy in a network namespace")
)

func wanted(name string) bool { return regexp.MustCompile(*only).MatchString(name) }

func main() {
	flag.Parse()
	lab := newLab()
	defer lab.close()
	if *agentsOnly {
		lab.agentRows()
		return
	}
	_, cpu, _ := strings.Cut(regexp.MustCompile(`model name.*`).FindString(string(readFile("/proc/cpuinfo"))), ": ")
	fmt.Printf("%s, %d cores, %s/%s, %s, Node %s; medians of %d rounds\n", cpu, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH,
		runtime.Version(), strings.TrimSpace(lab.run(nil, "node", "--version")), *rounds)
	outcomes := lab.race()
	if *only == "" {
		check(os.WriteFile("../docs/speed.svg", chart(outcomes), 0o666))
	}
	lab.gateway()
	agents()
	lab.everyday()
	lab.proportions()
	lab.quality()
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func readFile(path string) []byte {
	data, _ := os.ReadFile(path)
	return data
}

// expect stops the benchmark on a wrong answer.
func expect(answer, part string) {
	if !strings.Contains(answer, part) {
		panic(fmt.Sprintf("want %q in %.600q", part, answer))
	}
}
