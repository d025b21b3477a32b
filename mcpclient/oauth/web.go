package oauth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/httpstatus"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const (
	requestTimeout = 30 * time.Second
	longestAnswer  = 1 << 20
)

// web carries the requests of one login or refresh, one at a time. It keeps
// them off plain HTTP, and notes what mcp-go's handler drops or passes over.
type web struct {
	base    http.RoundTripper
	secrets secrets
	// documents are the metadata by address, so that each handler sees the same. Nil means that there is none.
	documents map[string][]byte
	// serverDocument is the authorization server's metadata.
	serverDocument []byte
	// failure is the first look-up that went wrong, which mcp-go takes for "not there".
	failure error
}

func newWeb(base http.RoundTripper) *web {
	return &web{base: cmp.Or(base, http.DefaultTransport), documents: make(map[string][]byte)}
}

func (w *web) client() *http.Client {
	follow := func(_ *http.Request, via []*http.Request) error {
		if via[0].Method != http.MethodGet || len(via) > 5 { // a POST holds a code or a secret
			return http.ErrUseLastResponse
		}
		return nil
	}
	return &http.Client{Transport: w, CheckRedirect: follow}
}

// fetch returns the metadata document at address, or nil if there is none.
func (w *web) fetch(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("its address is not a URL")
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set(mcp.HeaderProtocolVersion, mcp.LATEST_PROTOCOL_VERSION)
	response, err := w.client().Do(request)
	if err != nil {
		return nil, safetext.WithoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, nil
	}
	return io.ReadAll(response.Body)
}

func (w *web) status(ctx context.Context, address string) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, err
	}
	got, err := w.exchange(request)
	return got.status, err
}

// A reply is an HTTP response that has been read.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func (w *web) RoundTrip(request *http.Request) (*http.Response, error) {
	send := w.post
	if request.Method == http.MethodGet {
		send = w.lookUp
	}
	got, err := send(request)
	if err != nil {
		w.failure = cmp.Or(w.failure, err)
		return nil, err
	}
	return &http.Response{
		StatusCode: got.status,
		Header:     got.header,
		Body:       io.NopCloser(bytes.NewReader(got.body)),
		Request:    request,
	}, nil
}

// lookUp gets metadata. It answers 404 for a page that is none, as some sites serve one at every path.
func (w *web) lookUp(request *http.Request) (reply, error) {
	address := request.URL.String()
	document, known := w.documents[address]
	if !known {
		got, err := w.exchange(request)
		if err != nil {
			return got, err
		}
		if httpstatus.Temporary(got.status) {
			return got, w.answerError(request, got, "")
		}
		if got.status != http.StatusOK {
			return got, nil
		}
		document = got.body
		w.documents[address] = document
	}
	isJSON := rawjson.Check(document) == nil
	switch {
	case isJSON && rawjson.Text(document, "token_endpoint") != "":
		w.serverDocument = document
	case !isJSON || rawjson.Text(document, "resource") == "":
		return reply{status: http.StatusNotFound}, nil
	}
	return reply{status: http.StatusOK, body: document}, nil
}

func (w *web) exchange(request *http.Request) (reply, error) {
	if err := checkSecure(request.URL); err != nil {
		return reply{}, err
	}
	ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
	defer cancel()
	request = request.Clone(ctx)
	request.Close = true // these requests are rare
	response, err := w.base.RoundTrip(request)
	if err != nil {
		return reply{}, fmt.Errorf("%s did not answer: %w", endpoint(request), err)
	}
	defer response.Body.Close()
	// An MCP server that serves every path answers with its stream, which never ends.
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return reply{status: http.StatusNotFound}, nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, longestAnswer))
	if err != nil {
		return reply{}, fmt.Errorf("the answer of %s broke off: %w", endpoint(request), err)
	}
	return reply{status: response.StatusCode, header: response.Header, body: body}, nil
}

func (w *web) answerError(request *http.Request, got reply, fault string) *answerError {
	return &answerError{
		from:   endpoint(request),
		status: got.status,
		words:  w.secrets.plain(joinWords(fault, wordsOf(got.body))),
	}
}

// endpoint leaves out the query, which may hold a key.
func endpoint(request *http.Request) string {
	return secrets{}.plain(origin(request.URL) + request.URL.EscapedPath())
}

var errInsecure = errors.New("OAuth needs HTTPS")

func checkSecure(address *url.URL) error {
	if address.Scheme == "https" || address.Scheme == "http" && isLoopback(address.Hostname()) {
		return nil
	}
	return fmt.Errorf("%w, but the server points to %s://%s", errInsecure, address.Scheme, address.Host)
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
