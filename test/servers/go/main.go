// Command go is a server on the official Go SDK. ../README.md describes its arguments and tools.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("want the arguments MODE [PORT]")
	}
	if err := serve(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func serve(mode string, args []string) error {
	server := newServer()
	forRequest := func(*http.Request) *mcp.Server { return server }
	switch mode {
	case "stdio":
		return server.Run(context.Background(), &mcp.StdioTransport{})
	case "sessions":
		http.Handle("/mcp", mcp.NewStreamableHTTPHandler(forRequest, nil))
	case "stateless":
		http.Handle("/mcp", mcp.NewStreamableHTTPHandler(forRequest, &mcp.StreamableHTTPOptions{Stateless: true}))
	case "sse":
		http.Handle("/sse", mcp.NewSSEHandler(forRequest, nil))
	default:
		return fmt.Errorf("unknown mode %q", mode)
	}
	if len(args) != 1 {
		return fmt.Errorf("the mode %s needs a port", mode)
	}
	return http.ListenAndServe("127.0.0.1:"+args[0], nil)
}
