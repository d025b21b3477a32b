package test

import (
	"encoding/xml"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var (
	fenced      = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	link        = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
	firstCell   = regexp.MustCompile("(?m)^\\| (`[^|]+)")
	quoted      = regexp.MustCompile("`([^`]+)`")
)

// In the manual, each console command must succeed and print the lines shown
// under it, where … stands for anything. Each jsonc block must load as a
// config, and each go block, or one on our packages, must be part of a file that is built or run.
func TestManual(t *testing.T) {
	root := testkit.Root()
	built := testkit.Read(root+"/examples/hook/main.go") + testkit.Read(root+"/bridge/example_test.go")
	examples := testkit.Read(root+"/examples/python/loop.py") + testkit.Read(root+"/examples/typescript/runner.mts")
	for _, page := range append(testkit.Must(filepath.Glob(root+"/docs/*.md")), root+"/README.md", root+"/CHANGELOG.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			checkLinks(t, page)
			var u *user
			for _, block := range fenced.FindAllStringSubmatch(testkit.Read(page), -1) {
				switch block[1] {
				case "jsonc":
					_, err := config.Load(config.Find(testkit.Write(t, t.TempDir()+"/c.json", block[2]), "/", nil, nil), store.Dir(t.TempDir()), new(config.Files))
					testkit.Equal(t, err, nil)
				case "go":
					testkit.Contains(t, strings.Join(strings.Fields(built), " "), strings.Join(strings.Fields(block[2]), " "))
				case "python", "ts":
					if strings.Contains(block[2], "Bridge") {
						testkit.Contains(t, examples, block[2])
					}
				case "console":
					if u == nil {
						u = reader(t)
					}
					for _, step := range strings.Split("\n"+block[2], "\n$ ")[1:] {
						command, output, _ := strings.Cut(step, "\n")
						u.spawn("bash", "-o", "pipefail", "-c", command).exits(0, strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '…' })...)
					}
				}
			}
		})
	}
}

// checkLinks fails for each link of page that leads to no file, or to no heading in it.
func checkLinks(t *testing.T, page string) {
	for _, found := range link.FindAllStringSubmatch(testkit.Read(page), -1) {
		target, anchor := page, found[2]
		if found[1] != "" {
			target = filepath.Join(filepath.Dir(page), found[1])
		}
		if _, err := os.Stat(target); err != nil {
			t.Error(err)
		} else if anchor != "" && !hasHeading(target, anchor) {
			t.Errorf("%s has no heading for #%s", target, anchor)
		}
	}
}

func hasHeading(page, anchor string) bool {
	for _, found := range heading.FindAllStringSubmatch(testkit.Read(page), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(found[1]), "")
		if strings.ReplaceAll(words, " ", "-") == anchor {
			return true
		}
	}
	return false
}

// A reader finds a row of the troubleshooting page by a message's words, so the source must still have them.
func TestManualQuotesRealMessages(t *testing.T) {
	t.Parallel()
	var source strings.Builder
	for _, folder := range []string{"bridge", "internal", "mcpclient"} {
		err := filepath.WalkDir(filepath.Join(testkit.Root(), folder), func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				source.WriteString(testkit.Read(path))
			}
			return err
		})
		testkit.Equal(t, err, nil)
	}
	cells := firstCell.FindAllString(testkit.Read(testkit.Root()+"/docs/troubleshooting.md"), -1)
	if len(cells) == 0 {
		t.Fatal("the page quotes no message")
	}
	for _, message := range quoted.FindAllStringSubmatch(strings.Join(cells, "\n"), -1) {
		for words := range strings.SplitSeq(message[1], "…") {
			if !strings.Contains(source.String(), words) {
				t.Errorf("no message says %q", words)
			}
		}
	}
}

// reader has a notes file, and an npx that runs the pinned servers instead of downloading them.
func reader(t *testing.T) *user {
	need(t, "nc", "bash", "python3")
	programs, u := filepath.Dir(npm(t, "mcp-server-filesystem")), newUser(t)
	testkit.Write(t, u.dir+"/notes.md", "milk\neggs\n")
	npx := testkit.Write(t, u.home+"/bin/npx", "#!/bin/sh\nname=${2##*/}; shift 2; exec "+programs+`/mcp-$name "$@"`)
	testkit.Equal(t, os.Chmod(npx, 0o700), nil)
	return u.with("PATH=" + filepath.Dir(npx) + ":" + binDir + ":" + os.Getenv("PATH"))
}

func TestTheFirstCommand(t *testing.T) {
	t.Parallel()
	testkit.Contains(t, testkit.Read(testkit.Root()+"/README.md"), "go run ./cmd/mcpbridge exec examples/turn.json")
	answer := newUser(t).in(testkit.Root()).with("ANTHROPIC_API_KEY=", "PATH=").ok("exec", "examples/turn.json")
	testkit.Equal(t, len(testkit.Decode[standin.Message](t, answer).Content), 3)
	testkit.Contains(t, answer, "go.mod", "MIT License", "cmd/mcpbridge/main.go:", "!is_error")
}

func TestExamples(t *testing.T) {
	t.Parallel()
	need(t, "python3")
	compiler, u, examples := npm(t, "tsc"), fakeUser(t, nil), testkit.Root()+"/examples"
	_, url := u.serve()
	socket := u.status().Socket
	if out, err := tool(examples, "go", "build", "-o", u.home+"/bin/", "./..."); err != nil {
		t.Fatal(out)
	}
	testkit.Equal(t, os.Symlink(npmDir+"/node_modules", u.dir+"/node_modules"), nil)
	testkit.Equal(t, os.CopyFS(u.dir, os.DirFS(examples)), nil)
	u.spawn(compiler, "--noEmit", "--strict", "--module", "nodenext", "--target", "es2023", "--types", "node", "--skipLibCheck", "endpoint/ask.mts").exits(0)
	u.spawn(u.home+"/bin/socket", socket, "a__get_weather", `{"tag":"Seoul"}`).exits(0, "sunny in Seoul")
	for _, words := range [][]string{
		{"python3", "endpoint/ask.py", url, "the-token", "a"}, {"node", "endpoint/ask.mts", url, "the-token", "a"}, {u.home + "/bin/endpoint", url, "the-token", "a"},
	} {
		u.play(standin.Use("a__get_weather", `{"tag":"Seoul"}`), done)
		u.spawn(words[0], append(words[1:], "weather?")...).exits(0, "Done.")
		testkit.Equal(t, u.lastRequest().Last().String(), "sunny in Seoul")
	}
	u.configure(object{"a": u.fake()}, object{"hooks": []object{{"command": u.home + "/bin/hook"}}})
	u.start("call", "a__read", "tag=~/.ssh/id").exits(1, "off limits")
}

func TestServiceFiles(t *testing.T) {
	t.Parallel()
	unit := regexp.MustCompile(`(?m)^ExecStart=\S+ (.*)$`).FindStringSubmatch(testkit.Read(testkit.Root() + "/configs/mcpbridge.service"))[1]
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
	}
	testkit.Equal(t, xml.Unmarshal([]byte(testkit.Read(testkit.Root()+"/configs/mcpbridge.plist")), &plist), nil)
	testkit.Equal(t, strings.Join(plist.Arguments[1:], " "), unit)
	p := newUser(t).start(strings.Fields(strings.Replace(unit, "7878", "0", 1))...)
	testkit.Eventually(t, "the endpoint", func() bool { return strings.Contains(p.stderr.String(), "Listening on") })
	testkit.Equal(t, p.Process.Signal(os.Interrupt), nil)
	p.exits(0)
}
