// Command server is the trivial MCP server that every contender stands in front of.
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

var screenshots = flag.Bool("screenshots", false, "answer every call with a 4032x3024 PNG")

func main() {
	tools := flag.Int("tools", 1, "how many tools to list")
	delay := flag.Duration("delay", 0, "how long the start takes")
	relay := flag.String("relay", "", "copy bytes between this socket and a child server")
	listen := flag.String("listen", "", "answer on this socket, in place of stdio")
	addressFile := flag.String("http", "", "answer on HTTP, and write the address to this file")
	flag.Parse()
	if *addressFile != "" {
		log.Fatal(serveHTTP(*addressFile))
	}
	if *relay != "" {
		log.Fatal(copyBytes(*relay))
	}
	if time.Sleep(*delay); *listen == "" {
		serve(os.Stdin, os.Stdout, *tools)
		return
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: *listen})
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			go serve(conn, conn, *tools)
		}
	}
	log.Fatal(err)
}

func serve(r io.Reader, w io.Writer, tools int) {
	var mu sync.Mutex
	in, out := bufio.NewReaderSize(r, 1<<16), bufio.NewWriterSize(w, 1<<16)
	answer := func(id, member, value string) {
		mu.Lock()
		defer mu.Unlock()
		for _, piece := range []string{`{"jsonrpc":"2.0","id":`, id, `,"`, member, `":`, value, "}\n"} {
			_, _ = out.WriteString(piece)
		}
		_ = out.Flush()
	}
	for {
		line, err := in.ReadString('\n')
		if err != nil {
			return
		}
		id := gjson.Get(line, "id").Raw
		switch method := gjson.Get(line, "method").Str; {
		case id == "":
		case method == "initialize":
			answer(id, "result", greeting(gjson.Get(line, "params.protocolVersion").Str))
		case method == "tools/list":
			answer(id, "result", listing(tools))
		case method == "ping":
			answer(id, "result", "{}")
		case method != "tools/call":
			answer(id, "error", `{"code":-32601,"message":"Method not found"}`)
		case *screenshots:
			answer(id, "result", screenshotResult())
		default:
			arguments := gjson.Get(line, "params.arguments")
			text := echoResult(arguments.Get("bytes").Int())
			if ms := arguments.Get("ms").Int(); ms > 0 {
				time.AfterFunc(time.Duration(ms)*time.Millisecond, func() { answer(id, "result", text) })
			} else {
				answer(id, "result", text)
			}
		}
	}
}

// greeting agrees to an older version if the client asks for one, as mcp-hub does.
func greeting(asked string) string {
	return `{"protocolVersion":"` + min(asked, "2025-11-25") + `","capabilities":{"tools":{}},` +
		`"serverInfo":{"name":"trivial","version":"1"}}`
}

var echoResults sync.Map // by size

// echoResult returns a result with so many bytes before its "pong".
func echoResult(size int64) string {
	if result, found := echoResults.Load(size); found {
		return result.(string)
	}
	const row = `The quick \"brown\" fox jumps over the lazy dog, for €5 a time.\n` // 64 bytes
	result := `{"content":[{"type":"text","text":"` + strings.Repeat(row, int(size/64)) + `pong"}]}`
	echoResults.Store(size, result)
	return result
}

// listing has echo, then tools of about 1.4 KB each, which is the mean of published servers.
func listing(n int) string {
	type object = map[string]any
	random := rand.New(rand.NewPCG(uint64(n), 1))
	vocabulary := strings.Fields(`create list update delete search export record project issue folder message invoice user team
		report channel branch build event file order the of a for with by when given optional returns name id status date owner`)
	words := func(count int) string {
		picked := make([]string, count)
		for i := range picked {
			picked[i] = vocabulary[random.IntN(len(vocabulary))]
		}
		return strings.Join(picked, " ")
	}
	tools := []object{{"name": "echo", "description": "Answer with pong.", "annotations": object{"readOnlyHint": true, "openWorldHint": false}, "inputSchema": object{
		"type": "object", "properties": object{"bytes": object{"type": "integer"}, "ms": object{"type": "integer"},
			"path": object{"type": "string"}, "url": object{"type": "string"}, "text": object{"type": "string"}},
	}}}
	for len(tools) < n {
		properties := object{}
		for i := range 6 {
			properties[fmt.Sprint(words(1), i)] = object{"type": "string", "description": words(18)}
		}
		tools = append(tools, object{
			"name": fmt.Sprint(words(1), "_", words(1), "_", len(tools)), "description": words(60), "inputSchema": object{"type": "object", "properties": properties},
		})
	}
	data, _ := json.Marshal(object{"tools": tools})
	return string(data)
}

// copyBytes is the least that any bridge must do: a second process on the way, which parses nothing.
func copyBytes(path string) error {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return err
	}
	conn, err := listener.Accept()
	if err != nil {
		return err
	}
	child := exec.Command(os.Args[0]) //nolint:noctx // it ends with its stdin
	child.Stdin, child.Stdout = struct{ io.Reader }{conn}, struct{ io.Writer }{conn}
	if err := child.Run(); err != nil {
		return err
	}
	os.Exit(0)
	return nil
}
