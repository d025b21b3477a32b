package httpapi_test

import (
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestDrainingServesConnectionsThatWereMade(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	address := r.endpoint.Address()
	var dialer net.Dialer
	forHealth := testkit.Must(dialer.DialContext(t.Context(), "tcp", address))
	forMessage := testkit.Must(dialer.DialContext(t.Context(), "tcp", address))
	testkit.Equal(t, r.send("/healthz", "").status, 200) // so the earlier connections have been accepted
	go r.endpoint.Shutdown(t.Context())
	testkit.Eventually(t, "a closed listener", func() bool {
		probe, err := dialer.DialContext(t.Context(), "tcp", address)
		if err == nil {
			_ = probe.Close()
		}
		return err != nil
	})

	exchange := func(conn net.Conn, line, body string) []byte {
		defer conn.Close()
		const headers = "Host: localhost\r\nX-Api-Key: token\r\nAnthropic-Version: 2023-06-01\r\n"
		testkit.Must(fmt.Fprintf(conn, "%s HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s", line, headers, len(body), body))
		return testkit.Must(io.ReadAll(conn))
	}
	testkit.Contains(t, exchange(forHealth, "GET /healthz", ""), "503", "shutting down")
	testkit.Contains(t, exchange(forMessage, "POST /v1/messages", request(toolsetA, hello, "")), "200 OK", "Done.")
}
