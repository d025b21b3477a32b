package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const liteLLMRows = "LiteLLM"

// post returns the answer to a JSON request.
func post(url, token, body string) (string, error) {
	request := must(http.NewRequestWithContext(context.Background(), http.MethodPost, url, strings.NewReader(body)))
	request.Header = http.Header{
		"Authorization": {"Bearer " + token}, "Anthropic-Version": {"2023-06-01"}, "Content-Type": {"application/json"},
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return string(answer), err
}

func messageWith(tools string) string {
	return `{"model":"claude-sonnet-5-6","max_tokens":100,"messages":[{"role":"user","content":"go"}],"tools":[` + tools + `]}`
}

// startLiteLLM returns the proxy's URL and process. It must run where no other program can have its port.
func (l *lab) startLiteLLM(server string) (url, pid string) {
	config := l.write("litellm.yaml", object{
		"model_list": []object{{"model_name": "claude-sonnet-5-6", "litellm_params": object{
			"model": "anthropic/claude-sonnet-5-6", "api_base": l.model.URL, "api_key": "dummy",
		}}},
		"mcp_servers":      object{"s": object{"url": server, "transport": "http"}},
		"general_settings": object{"master_key": "sk-token"},
	})
	program := must(filepath.Abs("../test/agents/litellm/.venv/bin/litellm"))
	cmd := l.command([]string{"LITELLM_LOCAL_MODEL_COST_MAP=True"}, program, "--config", config, "--host", "127.0.0.1", "--port", "4000")
	l.start(cmd)
	url = "http://127.0.0.1:4000"
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if _, err := post(url, "", ""); err == nil {
			break
		}
	}
	return url, strconv.Itoa(cmd.Process.Pid)
}

// raceLiteLLM has each gateway run a turn with one call to the same server on HTTP.
func (l *lab) raceLiteLLM() {
	const requests = 20
	server := "http://" + l.startHTTPServer() + "/mcp"
	s := l.setup(object{"s": object{"url": server, "readOnly": true}})
	ourURL := s.serve()
	theirURL, theirPID := l.startLiteLLM(server)
	turn := func(url, token, toolset, tool string) timing {
		return func() time.Duration {
			l.model.play.Store(&play{turns: 2, tool: tool, inputs: []string{`{"bytes":0}`}})
			return timed(func() {
				for range requests {
					expect(must(post(url+"/v1/messages", token, messageWith(toolset))), "finished")
				}
			})() / requests
		}
	}
	modelAlone := func() time.Duration {
		return timed(func() {
			for range 2 * requests {
				must(post(l.model.URL, "dummy", messageWith("")))
			}
		})() / requests
	}
	times := medians(
		turn(ourURL, "token", `{"type":"mcp_toolset","mcp_server_name":"s"}`, "s__echo"),
		turn(theirURL, "sk-token", `{"type":"mcp","server_url":"litellm_proxy","server_label":"s","require_approval":"never"}`, "s-echo"),
		modelAlone,
	)
	ours, theirs := times[0]-times[2], times[1]-times[2]
	fmt.Println("\n| Work | mcpbridge | LiteLLM | Ratio |\n| --- | --- | --- | --- |")
	fmt.Printf("| Added time of a turn with one call | %s | %s | %s |\n", short(ours), short(theirs), ratio(theirs, ours))
	ourMemory, theirMemory := footprintOf(processTree(s.status("pid"))), footprintOf(processTree(theirPID))
	fmt.Printf("| Memory after that | %v | %v | %s |\n", ourMemory, theirMemory, ratio(theirMemory.megabytes, ourMemory.megabytes))
}
