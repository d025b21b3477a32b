package bridge_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A program with its own loop answers the model's turn, with no daemon.
func Example() {
	command, args := fakemcp.Command() // any MCP server's
	router, err := bridge.Open(bridge.Config{
		Servers:     []bridge.Server{{Config: mcpclient.Config{Name: "demo", Command: command, Args: args}}},
		Permissions: bridge.Permissions{Deny: []string{"demo__write"}},
	}, bridge.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer router.Close()

	answer, err := router.Execute(context.Background(), new(bridge.Caller),
		[]byte(`[{"type": "tool_use", "id": "toolu_1", "name": "demo__get_weather", "input": {"tag": "Seoul"}}]`))
	fmt.Println(string(answer), err)
	// Output: {"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_1","content":[{"type":"text","text":"sunny in Seoul"}]}]} <nil>
}

func ExampleRouter_Run() {
	api := standin.Start(standin.Script(standin.Use("demo__get_weather", `{"tag":"Busan"}`), standin.Say("It is sunny.")))
	defer api.Close()
	command, args := fakemcp.Command()
	router, _ := bridge.Open(bridge.Config{Servers: []bridge.Server{{Config: mcpclient.Config{Name: "demo", Command: command, Args: args}}}}, bridge.Options{})
	defer router.Close()

	result, err := router.Run(context.Background(), new(bridge.Caller), bridge.Request{
		Credentials: claude.Credentials{Key: standin.Key, BaseURL: api.URL},
		Prompt:      "How is the weather in Busan?",
	})
	fmt.Println(result.Text, result.StopReason, err)
	// Output: It is sunny. end_turn <nil>
}
