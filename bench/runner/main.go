// Command runner is the peer for `ask`: the official Go SDK's tool runner with
// its mcp package. Usage: runner (stream|whole) PROMPT SERVER [ARG…]
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/anthropics/anthropic-sdk-go/v2"
	sdkmcp "github.com/anthropics/anthropic-sdk-go/v2/mcp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	server := &mcp.CommandTransport{Command: exec.CommandContext(ctx, os.Args[3], os.Args[4:]...)}
	session := must(mcp.NewClient(&mcp.Implementation{Name: "runner", Version: "1"}, nil).Connect(ctx, server, nil))
	tools := must(sdkmcp.NewBetaTools(must(session.ListTools(ctx, nil)).Tools, session))
	params := anthropic.BetaToolRunnerParams{DisableThread: true, BetaMessageNewParams: anthropic.BetaMessageNewParams{
		Model: anthropic.ModelClaudeSonnet5_6, MaxTokens: 1024,
		Messages: []anthropic.BetaMessageParam{anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock(os.Args[2]))},
	}}
	client := anthropic.NewClient()
	if os.Args[1] == "whole" {
		fmt.Println(must(client.Beta.Messages.NewToolRunner(tools, params).RunToCompletion(ctx)).Content[0].Text)
		return
	}
	runner := client.Beta.Messages.NewToolRunnerStreaming(tools, params)
	for events, err := range runner.AllStreaming(ctx) {
		for event, err := range must(events, err) {
			must(event, err)
		}
	}
	fmt.Println(runner.LastMessage().Content[0].Text)
}
