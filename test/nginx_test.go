package test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A replica is a daemon with a state directory of its own.
type replica struct {
	*process
	user    *user
	state   string
	address string
}

func (r *replica) stop() {
	testkit.Equal(r.user.t, r.Process.Signal(syscall.SIGTERM), nil)
	r.exits(0)
}

func (r *replica) start() {
	r.process, _ = r.user.serve("--listen", r.address)
}

// behindNginx starts two replicas behind configs/nginx.conf, and returns its URL.
func behindNginx(u *user) (string, []*replica) {
	need(u.t, "nginx")
	front := freeAddress()
	site := strings.Replace(testkit.Read(testkit.Root()+"/configs/nginx.conf"), "127.0.0.1:8080", front, 1)
	var replicas []*replica
	for _, port := range []string{"7878", "7879"} {
		r := &replica{state: u.home + "/" + port}
		r.user = u.with("XDG_STATE_HOME=" + r.state)
		p, url := r.user.serve()
		r.process = p
		r.address = strings.TrimPrefix(url, "http://")
		site = strings.Replace(site, "127.0.0.1:"+port, r.address, 1)
		replicas = append(replicas, r)
	}
	conf := "daemon off; master_process off; pid nginx.pid; events {} http { access_log off; "
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		conf += kind + "_temp_path " + u.home + ";"
	}
	path := testkit.Write(u.t, u.home+"/nginx.conf", conf+site+"}")
	u.daemonize(front, "nginx", "-p", u.home, "-e", "stderr", "-c", path)
	return "http://" + front, replicas
}

func TestReplicasBehindNginx(t *testing.T) {
	for name, newSpeaker := range speakers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := filesUser(t)
			url, replicas := behindNginx(u)
			converse(u, newSpeaker(u, url, name == "Go"), func() {
				first := replicas[0] // the one that began the conversation
				if !strings.Contains(testkit.Read(first.state+"/mcpbridge/calls/0.jsonl"), "files__") {
					first = replicas[1]
				}
				first.stop()
			})
		})
	}
}

// postMessage sends a request with a local toolset once, and returns the answer's status or the error.
func postMessage(ctx context.Context, url string) string {
	const body = `{"model":"claude-sonnet-5-6","max_tokens":99,"messages":[{"role":"user","content":"go"}],
		"tools":[{"type":"mcp_toolset","mcp_server_name":"a"}]}`
	url += "/v1/messages"
	request := testkit.Must(http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body)))
	request.Header.Set("X-Api-Key", "the-token")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return fmt.Sprintf("%s %s %v", response.Status, answer, err)
	}
	return response.Status
}

func TestARollingRestartLosesNoRequest(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux can a listener close without resetting the connections in its backlog")
	}
	t.Parallel()
	u := fakeUser(t, nil)
	u.play(done)
	url, replicas := behindNginx(u)
	var sent atomic.Int64
	var over atomic.Bool
	var callers sync.WaitGroup
	stopCallers := func() {
		over.Store(true)
		callers.Wait()
	}
	defer stopCallers()
	for range 8 {
		callers.Go(func() {
			for !over.Load() {
				testkit.Equal(t, postMessage(t.Context(), url), "200 OK")
				sent.Add(1)
			}
		})
	}
	for turn := range 4 {
		before := sent.Load()
		testkit.Eventually(t, "more requests", func() bool { return sent.Load() > before+30 })
		replicas[turn%2].stop()
		replicas[turn%2].start()
	}
	stopCallers()
	testkit.Equal(t, int64(len(u.api.Requests())), sent.Load())
}

func TestNginxDoesNotRepeatARequestThatMayHaveRun(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	url, replicas := behindNginx(u)
	replicas[1].stop() // so that the other one gets the request
	release := make(chan struct{})
	defer close(release)
	u.play(standin.Turn{Blocks: done.Blocks, BeforeStop: func() { <-release }}, done)
	status := make(chan string, 1)
	go func() { status <- postMessage(t.Context(), url) }()
	testkit.Eventually(t, "the request upstream", func() bool { return len(u.api.Requests()) == 1 })

	replicas[1].start()
	testkit.Equal(t, replicas[0].Process.Kill(), nil)
	testkit.Contains(t, <-status, "502")
	testkit.Equal(t, len(u.api.Requests()), 1)
}
