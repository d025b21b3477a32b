package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
)

// request sends params with this flight's progress token.
func (f *Flight) request(method string, params rawjson.Object) (json.RawMessage, error) {
	meta := append(rawjson.Object{{Key: "progressToken", Value: rawjson.Number(int(f.token))}}, f.conn.meta...)
	params.Set("_meta", f.withCallersMeta(meta).JSON())
	return f.conn.request(f.ctx, method, params, f.tool.header(params))
}

// converse sends a request, and again with answers for as long as a 2026-07-28
// server says that it needs input before it can run.
func (f *Flight) converse(method string, params rawjson.Object) (json.RawMessage, error) {
	const maxRounds = 10
	for range maxRounds {
		result, err := f.request(method, params)
		if err != nil || !f.conn.Modern() {
			return result, err
		}
		switch kind := rawjson.Text(result, "resultType"); kind {
		case "", "complete":
			return result, nil
		case "task":
			return f.followTask(result)
		case "input_required":
			f.reached = true
		default:
			return nil, unknownResult(kind)
		}
		params.Take("inputResponses")
		params.Take("requestState")
		if requests := rawjson.Parse(rawjson.Get(result, "inputRequests")); len(requests) > 0 {
			answers, err := f.answerAll(requests)
			if err != nil {
				return nil, err
			}
			params.Set("inputResponses", answers)
		}
		if state := rawjson.Get(result, "requestState"); !rawjson.Absent(state) {
			params.Set("requestState", state)
		}
	}
	return nil, fmt.Errorf("it still asks for input after %d rounds", maxRounds)
}

func unknownResult(kind string) error {
	return fmt.Errorf("it answered with a result of type %q, which mcpbridge does not know", kind)
}

func (f *Flight) answerAll(requests rawjson.Object) (json.RawMessage, error) {
	var answers rawjson.Object
	for _, request := range requests {
		answer, err := f.answer(request.Value)
		if err != nil {
			return nil, err
		}
		answers.Set(request.Key, answer)
	}
	return answers.JSON(), nil
}

// An unanswerableError is a server's request of a kind that is not offered.
type unanswerableError struct{ method string }

func (e unanswerableError) Error() string {
	return "it needs " + e.method + ", which mcpbridge does not offer"
}

func (f *Flight) answer(request json.RawMessage) (json.RawMessage, error) {
	if rawjson.Text(request, "method") == string(mcp.MethodListRoots) && f.conn.offer.Roots != nil {
		return f.conn.roots(), nil
	}
	method, params := rawjson.Text(request, "method"), rawjson.Get(request, "params")
	if method == string(mcp.MethodElicitationCreate) {
		return f.elicit(params), nil
	}
	if !f.takes(method) {
		return nil, unanswerableError{method: method}
	}
	answer, refusal := f.passRequest(method, params)
	if refusal != nil {
		return nil, fmt.Errorf("%w: %s", unanswerableError{method: method}, refusal.Message)
	}
	return answer, nil
}

// headersChanged reports whether the server refused the call for headers that its
// tool has since declared anew. The flight then has the new declaration.
func (f *Flight) headersChanged(err error) bool {
	refusal, ok := errors.AsType[*failure.RPCError](err)
	if !ok || refusal.Code != mcp.HEADER_MISMATCH || f.reached || f.conn.stdio != nil || !f.conn.Modern() {
		return false
	}
	f.conn.owner.ListChanged(mcp.MethodNotificationToolsListChanged)
	listing, err := f.conn.List(f.ctx)
	if err != nil {
		return false
	}
	tool := listing.byName[f.tool.Name]
	if !tool.judgedAs(f.tool) || bytes.Equal(tool.JSON, f.tool.JSON) {
		return false
	}
	f.tool = tool
	return true
}
