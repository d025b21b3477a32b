package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type textInput struct {
	Text string `json:"text"`
}

type repeatInput struct {
	Text  string `json:"text"`
	Times int    `json:"times"`
}

func newServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "go", Version: "1.0.0"}, nil)
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	mcp.AddTool(server, &mcp.Tool{Name: "repeat", Description: "Repeats a text.", Annotations: readOnly}, repeat)
	mcp.AddTool(server, &mcp.Tool{Name: "refuse", Description: "Always fails."}, refuse)
	mcp.AddTool(server, &mcp.Tool{Name: "wait", Description: "Waits to be cancelled."}, wait)
	return server
}

func repeat(_ context.Context, _ *mcp.CallToolRequest, in repeatInput) (*mcp.CallToolResult, any, error) {
	record("repeat", in.Text)
	text := &mcp.TextContent{Text: strings.Repeat(in.Text, in.Times)}
	return &mcp.CallToolResult{Content: []mcp.Content{text}}, nil, nil
}

func refuse(_ context.Context, _ *mcp.CallToolRequest, in textInput) (*mcp.CallToolResult, any, error) {
	record("refuse", in.Text)
	return nil, nil, fmt.Errorf("no stock of %s", in.Text)
}

func wait(ctx context.Context, request *mcp.CallToolRequest, in textInput) (*mcp.CallToolResult, any, error) {
	record("wait", in.Text)
	if token := request.Params.GetProgressToken(); token != nil {
		progress := &mcp.ProgressNotificationParams{
			ProgressToken: token,
			Progress:      1,
			Total:         2,
			Message:       "holding " + in.Text,
		}
		if err := request.Session.NotifyProgress(ctx, progress); err != nil {
			log.Print(err)
		}
	}
	<-ctx.Done()
	record("cancelled", in.Text)
	return nil, nil, ctx.Err()
}

// record adds a line to the journal.
func record(event, text string) {
	journal, err := os.OpenFile(os.Getenv("JOURNAL"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		panic(err)
	}
	defer journal.Close()
	if _, err := fmt.Fprintln(journal, event, text); err != nil {
		panic(err)
	}
}
