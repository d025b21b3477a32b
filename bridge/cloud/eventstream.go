package cloud

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// adaptBedrock gives a count or a stream the API's shape. A whole message has it already.
func adaptBedrock(c *call, response *http.Response) error {
	switch {
	case c.counting:
		defer response.Body.Close()
		count, err := io.ReadAll(response.Body)
		if err != nil || rawjson.CheckSyntax(count) != nil || rawjson.Get(count, "inputTokens") == nil {
			return refused("the answer is not Bedrock's count of tokens; check ANTHROPIC_BEDROCK_BASE_URL")
		}
		response.Body = io.NopCloser(strings.NewReader(fmt.Sprintf(`{"input_tokens":%s}`, rawjson.Get(count, "inputTokens"))))
	case strings.HasPrefix(response.Header.Get("Content-Type"), "application/vnd.amazon.eventstream"):
		response.Body = &events{ReadCloser: response.Body, decoder: eventstream.NewDecoder()}
		response.Header.Set("Content-Type", "text/event-stream")
	default:
		return nil
	}
	response.Header.Del("Content-Length")
	response.ContentLength = -1
	return nil
}

// events reads AWS's binary stream as server-sent events.
type events struct {
	io.ReadCloser
	decoder *eventstream.Decoder
	unread  bytes.Buffer
}

func (e *events) Read(p []byte) (int, error) {
	for e.unread.Len() == 0 {
		message, err := e.decoder.Decode(e.ReadCloser, nil)
		if err != nil {
			return 0, err
		}
		data, err := eventIn(message)
		if err != nil {
			return 0, err
		}
		if data != nil {
			oneLine := bytes.ReplaceAll(data, []byte("\n"), nil)
			fmt.Fprintf(&e.unread, "event: %s\ndata: %s\n\n", rawjson.Text(data, "type"), oneLine)
		}
	}
	return e.unread.Read(p)
}

// errorTypes are the API's names for AWS's exceptions. They decide what is tried again.
var errorTypes = map[string]string{
	"validationException":         "invalid_request_error",
	"throttlingException":         "rate_limit_error",
	"serviceUnavailableException": "overloaded_error",
}

// eventIn returns the API's event for a message, or nil if that is of an unknown kind.
func eventIn(message eventstream.Message) ([]byte, error) {
	header := func(name string) string {
		return cmp.Or[eventstream.Value](message.Headers.Get(name), eventstream.StringValue("")).String()
	}
	switch {
	case header(":message-type") != "event":
		kind := cmp.Or(header(":exception-type"), header(":error-code"))
		words := kind + ": " + cmp.Or(rawjson.Text(message.Payload, "message"), header(":error-message"))
		const shape = `{"type":"error","error":{"type":%q,"message":%s}}`
		return fmt.Appendf(nil, shape, cmp.Or(errorTypes[kind], "api_error"), rawjson.String(words)), nil
	case header(":event-type") == "chunk":
		return base64.StdEncoding.DecodeString(rawjson.Text(message.Payload, "bytes"))
	}
	return nil, nil
}
