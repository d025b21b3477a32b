package test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

const adapterMode = "conformance-adapter"

// The official suite starts the adapter once for each scenario. No failure is expected.
func TestConformance(t *testing.T) {
	testkit.Exhaustive(t)
	suite := npm(t, "conformance")
	for version, scenarios := range map[string]int{"2026-07-28": 32, "2025-11-25": 18} {
		u := newUser(t)
		required, _, _ := strings.Cut(testkit.Read(npmDir+"/node_modules/@modelcontextprotocol/conformance/requirements/"+version+".yaml"), "\nnot_scored:")
		_, required, _ = strings.Cut(required, "\nclient:")
		testkit.Equal(t, strings.Count(required, "\n  - "), scenarios)
		u.spawn(suite, "client", "--command", testkit.Must(os.Executable())+" "+adapterMode, "--requirements", version, "--timeout", "90000").exits(0)
	}
}

type scenario struct {
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	ToolCalls    []struct {
		Name      string
		Arguments json.RawMessage
	}
}

// runAdapter plays the person: it uses the server, and signs in when told to, up to three times.
func runAdapter(url string) {
	var given scenario
	_ = json.Unmarshal([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")), &given)
	cfg := mcpclient.Config{Name: "suite", URL: url, OAuth: oauth.Settings{
		ClientID: given.ClientID, ClientSecret: given.ClientSecret, ClientMetadataURL: "https://conformance-test.local/client-metadata.json",
	}}
	signIns := store.Dir(testkit.Must(os.MkdirTemp(os.Getenv("HOME"), "state"))).SignIns()
	ctx := context.Background()
	err := useEverything(ctx, cfg, signIns, given)
	for range 3 {
		if _, refused := errors.AsType[*oauth.LoginError](err); !refused {
			break
		}
		if err = mcpclient.Login(ctx, cfg, signIns, func(address string) {
			if response, err := http.DefaultClient.Do(testkit.Must(http.NewRequestWithContext(ctx, http.MethodGet, address, nil))); err == nil {
				_ = response.Body.Close()
			}
		}, nil); err == nil {
			err = useEverything(ctx, cfg, signIns, given)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func useEverything(ctx context.Context, cfg mcpclient.Config, signIns oauth.Store, given scenario) error {
	server := mcpclient.New(cfg, mcpclient.Options{SignIns: signIns})
	defer server.Close()
	listing, err := server.Ready(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for _, tool := range listing.Tools {
		call := mcpclient.Call{Tool: tool, Arguments: []byte(`{"a":1,"b":2}`), Elicit: func(context.Context, json.RawMessage) (json.RawMessage, error) {
			return []byte(`{"action":"accept","content":{}}`), nil
		}}
		for _, wanted := range given.ToolCalls {
			if wanted.Name == tool.Name {
				call.Arguments = wanted.Arguments
			}
		}
		if _, err := server.Call(ctx, call); !errors.As(err, new(*mcpclient.RPCError)) {
			failures = append(failures, err)
		}
	}
	if listing.Resources {
		resources, _ := server.Resources(ctx)
		var listed []struct{ URI string }
		_ = json.Unmarshal(resources, &listed)
		for _, resource := range listed {
			_, _ = server.ReadResource(ctx, resource.URI, mcpclient.Call{})
		}
	}
	return errors.Join(failures...)
}
