package main

import (
	"io"
	"net"
	"net/http"
	"os"
	"strconv"

	"github.com/tidwall/gjson"
)

// serveHTTP answers the handshake, the listing and calls on Streamable HTTP, at a free port of
// loopback. It writes that address to a file.
func serveHTTP(addressFile string) error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	if err := os.WriteFile(addressFile, []byte(listener.Addr().String()), 0o600); err != nil {
		return err
	}
	return http.Serve(listener, http.HandlerFunc(answerPost))
}

func answerPost(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	id := gjson.GetBytes(body, "id").Raw
	if id == "" {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	var result string
	switch gjson.GetBytes(body, "method").Str {
	case "tools/call":
		result = echoResult(gjson.GetBytes(body, "params.arguments.bytes").Int())
	case "tools/list":
		result = listing(1)
	default:
		result = greeting(gjson.GetBytes(body, "params.protocolVersion").Str)
	}
	head := `{"jsonrpc":"2.0","id":` + id + `,"result":`
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(head)+len(result)+1))
	for _, piece := range []string{head, result, "}"} {
		_, _ = io.WriteString(w, piece)
	}
}
