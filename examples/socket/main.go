// Command socket calls one tool through the daemon. Usage: socket SOCKET TOOL JSON
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"os"
)

func main() {
	link, err := new(net.Dialer).DialContext(context.Background(), "unix", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	params := map[string]any{"name": os.Args[2], "arguments": json.RawMessage(os.Args[3])}
	if err := json.NewEncoder(link).Encode(map[string]any{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}); err != nil {
		log.Fatal(err)
	}
	var answer struct {
		Result json.RawMessage
		Error  *struct{ Message string }
	}
	if err := json.NewDecoder(link).Decode(&answer); err != nil {
		log.Fatal(err)
	}
	if answer.Error != nil {
		log.Fatal(answer.Error.Message)
	}
	fmt.Println(string(answer.Result))
}
