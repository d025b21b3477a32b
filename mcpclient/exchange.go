package mcpclient

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// request sends params with this flight's progress token.
func (f *flight) request(method string, params rawjson.Object) (json.RawMessage, error) {
	meta := append(rawjson.Object{{Key: "progressToken", Value: rawjson.Number(int(f.token))}}, f.conn.meta...)
	params.Set("_meta", meta.JSON())
	return f.conn.request(f.ctx, method, params, f.tool.header(params))
}

// converse sends a request, and again with answers for as long as a 2026-07-28
// server says that it needs input before it can run.
func (f *flight) converse(method string, params rawjson.Object) (json.RawMessage, error) {
	const maxRounds = 10
	for range maxRounds {
		result, err := f.request(method, params)
		if err != nil || !f.conn.modern() {
			return result, err
		}
		switch rawjson.Text(result, "resultType") {
		case "task":
			return f.followTask(result)
		case "input_required":
		default:
			return result, nil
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
	return nil, unsentError{fmt.Errorf("it still asks for input after %d rounds", maxRounds)}
}

func (f *flight) answerAll(requests rawjson.Object) (json.RawMessage, error) {
	var answers rawjson.Object
	for _, request := range requests {
		if method := rawjson.Text(request.Value, "method"); method != string(mcp.MethodElicitationCreate) {
			return nil, unsentError{errors.New("it needs " + method + ", which mcpbridge does not offer")}
		}
		answers.Set(request.Key, f.elicit(rawjson.Get(request.Value, "params")))
	}
	return answers.JSON(), nil
}
