package claude

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

const betaHeader = "Anthropic-Beta"

// keyHeaders are those in which the API takes a key or a token.
var keyHeaders = []string{"Authorization", "X-Api-Key"}

// Authorize puts in header the credentials and custom headers that [Client.Stream] sends, and removes any other key.
// It is for a request to the Client's own base URL that is sent by other means, as by a proxy.
func (c *Client) Authorize(header http.Header) {
	for _, name := range keyHeaders {
		header.Del(name)
		for _, value := range c.sdkHeader().Values(name) {
			header.Add(name, value)
		}
	}
	c.addCustom(header)
}

// addCustom lets the custom headers replace a request's own. Betas and proxies' marks add up.
func (c *Client) addCustom(header http.Header) {
	for name, values := range c.custom {
		if name == betaHeader || name == "Via" {
			values = slices.Concat(values, header[name])
		}
		header.Set(name, strings.Join(values, ","))
	}
}

// headerOptions give the SDK a request's headers and the custom ones.
func (c *Client) headerOptions(own http.Header) []option.RequestOption {
	header := make(http.Header)
	for name, values := range own {
		header[http.CanonicalHeaderKey(name)] = values
	}
	c.addCustom(header)
	var options []option.RequestOption
	for name, values := range header {
		options = append(options, option.WithHeaderDel(name))
		for _, value := range values {
			options = append(options, option.WithHeaderAdd(name, value))
		}
	}
	return options
}

// readSDKHeader has the SDK prepare a request that is never sent, to learn how it presents the key.
func (c *Client) readSDKHeader() http.Header {
	var header http.Header
	intercept := option.WithMiddleware(func(r *http.Request, _ option.MiddlewareNext) (*http.Response, error) {
		header = r.Header
		return nil, errors.New("not sent")
	})
	c.sdk.NewStreaming(context.Background(), anthropic.MessageNewParams{}, intercept)
	return header
}
