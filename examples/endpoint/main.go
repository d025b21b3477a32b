// Command endpoint gives Claude one local server's tools. Usage: endpoint URL TOKEN SERVER PROMPT
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

func main() {
	client := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(os.Args[1]), option.WithAPIKey(os.Args[2]))
	message, err := client.Beta.Messages.New(context.Background(), anthropic.BetaMessageNewParams{
		Model:     anthropic.ModelClaudeSonnet5_6,
		MaxTokens: 16000,
		Tools:     []anthropic.BetaToolUnionParam{{OfMCPToolset: &anthropic.BetaMCPToolsetParam{MCPServerName: os.Args[3]}}},
		Messages:  []anthropic.BetaMessageParam{anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock(os.Args[4]))},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, block := range message.Content {
		switch block.Type {
		case "mcp_tool_use":
			fmt.Println("called " + block.Name)
		case "text":
			fmt.Println(block.Text)
		}
	}
}
