// Command client is a client on the official Go SDK. ../../README.md describes its arguments and steps.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("want a URL or a command")
	}
	ctx := context.Background()
	d := &driver{progressed: make(chan struct{}, 1)}
	client := mcp.NewClient(&mcp.Implementation{Name: "go", Version: "1.0.0"}, d.options())
	session, err := client.Connect(ctx, transport(os.Args[1:]), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	d.session = session
	say("connected", session.InitializeResult().ProtocolVersion)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		step, params, _ := strings.Cut(lines.Text(), " ")
		if result, err := d.take(ctx, step, params); err != nil {
			say("answer", map[string]string{"failure": err.Error()})
		} else {
			say("answer", result)
		}
	}
}

func transport(target []string) mcp.Transport {
	if strings.HasPrefix(target[0], "http://") {
		return &mcp.StreamableClientTransport{Endpoint: target[0], HTTPClient: &http.Client{Transport: withToken{}}}
	}
	return &mcp.CommandTransport{Command: exec.CommandContext(context.Background(), target[0], target[1:]...)}
}

type withToken struct{}

func (withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+os.Getenv("MCPBRIDGE_TOKEN"))
	return http.DefaultTransport.RoundTrip(r)
}

func say(kind string, value any) {
	encoded, err := json.Marshal(value)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %s\n", kind, encoded)
}

type driver struct {
	session    *mcp.ClientSession
	progressed chan struct{}
}

func (d *driver) options() *mcp.ClientOptions {
	return &mcp.ClientOptions{
		ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			say("question", r.Params.Message)
			result := &mcp.ElicitResult{Action: "accept"}
			return result, json.Unmarshal([]byte(os.Getenv("ANSWER")), &result.Content)
		},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { say("changed", "tools") },
		ResourceUpdatedHandler: func(_ context.Context, r *mcp.ResourceUpdatedNotificationRequest) {
			say("updated", r.Params.URI)
		},
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
			say("progress", r.Params.Progress)
			if r.Params.ProgressToken == "cancel" {
				d.progressed <- struct{}{}
			}
		},
	}
}

func (d *driver) take(ctx context.Context, step, params string) (any, error) {
	switch step {
	case "tools":
		return d.session.ListTools(ctx, nil)
	case "prompts":
		return d.session.ListPrompts(ctx, nil)
	case "resources":
		return d.session.ListResources(ctx, nil)
	case "prompt":
		return d.session.GetPrompt(ctx, decode[mcp.GetPromptParams](params))
	case "read":
		return d.session.ReadResource(ctx, decode[mcp.ReadResourceParams](params))
	case "subscribe":
		return struct{}{}, d.session.Subscribe(ctx, decode[mcp.SubscribeParams](params))
	case "call", "cancel":
		return d.call(ctx, step, decode[mcp.CallToolParams](params))
	}
	return nil, fmt.Errorf("unknown step %q", step)
}

func (d *driver) call(ctx context.Context, step string, params *mcp.CallToolParams) (any, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-d.progressed:
			cancel()
		case <-ctx.Done():
		}
	}()
	params.SetProgressToken(step)
	return d.session.CallTool(ctx, params)
}

func decode[T any](params string) *T {
	value := new(T)
	if err := json.Unmarshal([]byte(params), value); err != nil {
		log.Fatal(err)
	}
	return value
}
