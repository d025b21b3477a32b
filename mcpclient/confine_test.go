package mcpclient_test

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/sandbox"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func confined(t *testing.T, policy mcpclient.Sandbox, opts mcpclient.Options) *client {
	testkit.Needs(t, sandbox.Probe().Unusable, sandbox.Probe().NoNamespaces)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	cfg := mcpclient.Config{Name: "s", Sandbox: &policy}
	cfg.Command, cfg.Args = fakemcp.Command("-reach")
	c := &client{Server: mcpclient.New(cfg, opts), t: t}
	t.Cleanup(c.Close)
	return c
}

func (c *client) reach(how, what string) string {
	return testkit.Must(c.call("reach", fmt.Sprintf(`{"how":%q,"tag":%q}`, how, what)))
}

func TestSandboxOfAConfig(t *testing.T) {
	given := t.TempDir()
	note, own := testkit.Write(t, given+"/note", "a note"), testkit.Write(t, given+"/own", "SECRET")
	policy := mcpclient.Sandbox{Filesystem: mcpclient.SandboxFilesystem{AllowRead: []string{given}}}
	c := confined(t, policy, mcpclient.Options{Protected: func() []string { return []string{own} }})
	testkit.Contains(t, c.reach("read", note), "a note", "!isError")
	for _, path := range []string{own, testkit.Write(t, t.TempDir()+"/other", "SECRET")} {
		testkit.Contains(t, c.reach("read", path), "isError", "it runs in a sandbox", "!SECRET")
	}
	testkit.Expect(t, c.Status().Sandboxed, "a confined server, got %+v", c.Status())
}

type lockedBuffer struct {
	sync.Mutex
	data bytes.Buffer
}

func (b *lockedBuffer) Write(line []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.data.Write(line)
}

// With no host allowed, none of these names is looked up or dialled.
func TestSandboxBoundsWhatRefusalsAddToTheLog(t *testing.T) {
	const tries = 200
	var log lockedBuffer
	c := confined(t, mcpclient.Sandbox{}, mcpclient.Options{Log: zerolog.New(&log)})
	for i := range tries {
		host := fmt.Sprintf("host%d.invalid:443", i)
		testkit.Contains(t, c.reach("tunnel", host), "refused "+host)
	}
	testkit.Equal(t, len(c.Status().Refused), 5)
	log.Lock()
	defer log.Unlock()
	if lines := strings.Count(log.data.String(), "refused"); lines == 0 || lines > tries/2 {
		t.Errorf("%d refusals were logged", lines)
	}
}
