package oauth

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// post sends mcp-go's registration, which is JSON, or its token request, which is a form.
func (w *web) post(request *http.Request) (reply, error) {
	if request.Header.Get("Content-Type") == "application/json" {
		return w.register(request)
	}
	got, err := w.demand(request, "access_token")
	if err != nil {
		return got, err
	}
	got.body = mendToken(got.body)
	return got, nil
}

// demand fails unless the answer is a success that has the given field.
func (w *web) demand(request *http.Request, field string) (reply, error) {
	got, err := w.exchange(request)
	if err != nil {
		return got, err
	}
	var fields rawjson.Object
	if rawjson.Check(got.body) == nil {
		fields = rawjson.Parse(got.body)
	}
	if got.status >= http.StatusMultipleChoices || fields.Text("error") != "" {
		failure := w.answerError(request, got, "")
		failure.code = fields.Text("error")
		return got, failure
	}
	if fields.Text(field) == "" {
		return got, w.answerError(request, got, "no "+field)
	}
	return got, nil
}

// mendToken gives the fields that servers spell loosely the types that mcp-go insists on.
func mendToken(body []byte) []byte {
	const longestLife = 1 << 31 // seconds; more would overflow a time.Duration
	token := rawjson.Parse(body)
	written := strings.Trim(string(token.Take("expires_in")), `" `)
	if seconds, err := strconv.ParseFloat(written, 64); err == nil && seconds >= 1 {
		token.Set("expires_in", rawjson.Number(int(min(seconds, longestLife-1))))
	}
	if scope := token.Get("scope"); rawjson.Kind(scope) == '[' {
		token.Set("scope", rawjson.String(strings.Join(rawjson.Texts(scope), " ")))
	}
	return token.JSON()
}

func (w *web) register(request *http.Request) (reply, error) {
	defer request.Body.Close()
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return reply{}, err
	}
	body = w.mendRegistration(body)
	mended, err := http.NewRequestWithContext(
		request.Context(), request.Method, request.URL.String(), bytes.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	mended.Header = request.Header
	return w.demand(mended, "client_id")
}

// mendRegistration takes out what mcp-go always sends and a server may refuse.
func (w *web) mendRegistration(body []byte) []byte {
	client := rawjson.Parse(body)
	if client.Text("scope") == "" {
		client.Take("scope")
	}
	client.Set("application_type", rawjson.String("native"))
	methods := rawjson.Texts(rawjson.Get(w.serverDocument, "token_endpoint_auth_methods_supported"))
	for _, method := range []string{"none", "client_secret_post", "client_secret_basic"} {
		if slices.Contains(methods, method) {
			client.Set("token_endpoint_auth_method", rawjson.String(method))
			break
		}
	}
	return client.JSON()
}
