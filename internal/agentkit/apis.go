package agentkit

import "github.com/tidwall/gjson"

func readMessages(body gjson.Result) Request {
	request := Request{Prompt: textOf(body.Get("system"))}
	for _, tool := range body.Get("tools").Array() {
		request.Tools = append(request.Tools, Tool{Name: tool.Get("name").Str, Definition: tool.Raw})
	}
	for _, message := range body.Get("messages").Array() {
		request.Prompt += textOf(message.Get("content"))
		for _, result := range message.Get(`content.#(type=="tool_result")#.{content,is_error}`).Array() {
			request.Results = append(request.Results, result.Raw)
		}
	}
	return request
}

func answerMessages(id string, call *Call) []object {
	block := object{"type": "text", "text": ""}
	delta := object{"type": "text_delta", "text": lastWord}
	reason := "end_turn"
	if call != nil {
		block = object{"type": "tool_use", "id": id, "name": call.Tool.Name, "input": object{}}
		delta = object{"type": "input_json_delta", "partial_json": string(call.Arguments)}
		reason = "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	message := object{"id": "msg_" + id, "type": "message", "role": "assistant", "model": "mock", "content": []any{}, "usage": usage}
	return []object{
		{"type": "message_start", "message": message},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": usage},
		{"type": "message_stop"},
	}
}

func readResponses(body gjson.Result) Request {
	request := Request{Prompt: textOf(body.Get("instructions"))}
	for _, tool := range body.Get("tools").Array() {
		name := tool.Get("name").Str
		if tool.Get("type").Str != "namespace" {
			request.Tools = append(request.Tools, Tool{Name: name, Definition: tool.Raw})
			continue
		}
		request.Prompt += name + ": " + textOf(tool.Get("description")) // a server's instructions
		for _, member := range tool.Get("tools").Array() {
			request.Tools = append(request.Tools, Tool{Namespace: name, Name: member.Get("name").Str, Definition: member.Raw})
		}
	}
	for _, item := range body.Get("input").Array() {
		request.Prompt += textOf(item.Get("content"))
		if item.Get("type").Str == "function_call_output" {
			request.Results = append(request.Results, item.Get("output").Raw)
		}
	}
	return request
}

func answerResponses(id string, call *Call) []object {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": lastWord}}}
	if call != nil {
		item = object{"type": "function_call", "call_id": id, "name": call.Tool.Name, "arguments": string(call.Arguments)}
		if call.Tool.Namespace != "" {
			item["namespace"] = call.Tool.Namespace
		}
	}
	response := object{"id": "resp_" + id}
	return []object{
		{"type": "response.created", "response": response},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": response},
	}
}

func readGemini(body gjson.Result) Request {
	request := Request{Prompt: textOf(body.Get("systemInstruction.parts"))}
	for _, tool := range body.Get("tools.#.functionDeclarations|@flatten").Array() {
		request.Tools = append(request.Tools, Tool{Name: tool.Get("name").Str, Definition: tool.Raw})
	}
	for _, content := range body.Get("contents").Array() {
		request.Prompt += textOf(content.Get("parts"))
		for _, result := range content.Get("parts.#.functionResponse.{response,parts}").Array() {
			if result.Get("response").Exists() {
				request.Results = append(request.Results, result.Raw)
			}
		}
	}
	return request
}

func answerGemini(id string, call *Call) []object {
	part := object{"text": lastWord}
	if call != nil {
		part = object{"functionCall": object{"id": id, "name": call.Tool.Name, "args": call.Arguments}}
	}
	candidate := object{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}
	return []object{{"candidates": []object{candidate}}}
}
