package bridge_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A program with its own loop answers the model's turn, here with a Go function as the tool.
func Example() {
	type city struct {
		Name string `json:"name" jsonschema:"the city, in English"`
	}
	weather := tool.NewFunc("weather", "Tell the weather in a city.", func(_ context.Context, in city) (string, error) {
		return "sunny in " + in.Name, nil
	})
	weather.ReadOnly = true

	router, err := bridge.Open(bridge.Config{
		Sources: map[string]tool.Source{"app": tool.Funcs(weather)},
	}, bridge.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer router.Close()

	// Send router.Tools to the API. Its answer has blocks like this one.
	turn := []byte(`[{"type": "tool_use", "id": "toolu_1", "name": "app__weather", "input": {"name": "Seoul"}}]`)
	answer, err := router.Execute(context.Background(), new(bridge.Caller), turn)
	fmt.Println(string(answer), err)
	// Output: {"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_1","content":[{"type":"text","text":"sunny in Seoul"}]}]} <nil>
}

// The bridge runs the loop on an MCP server's tools.
func ExampleRouter_Run() {
	files := mcpclient.Config{
		Name:    "files",
		Command: "npx",
		Args:    []string{"-y", "@modelcontextprotocol/server-filesystem", "."},
	}
	router, err := bridge.Open(bridge.Config{
		Servers:     []bridge.Server{{Config: files}},
		Permissions: bridge.Permissions{Allow: []string{"files__write_file"}, Deny: []string{"files__move_*"}},
	}, bridge.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer router.Close()

	result, err := router.Run(context.Background(), new(bridge.Caller), bridge.Request{
		Credentials: claude.Credentials{Key: os.Getenv("ANTHROPIC_API_KEY")},
		Prompt:      "Tidy my notes.",
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(result.Text, result.StopReason)
}

// A program uses the servers, rules and sign-ins that the user has set up for the command.
func ExampleLoadConfig() {
	cfg, err := bridge.LoadConfig("")
	if err != nil {
		log.Fatal(err)
	}
	router, err := bridge.Open(cfg, bridge.Options{UserState: true})
	if err != nil {
		log.Fatal(err)
	}
	defer router.Close()

	tools, err := router.Tools(context.Background(), nil, bridge.DeferIfMany)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(string(tools.JSON()))
}
