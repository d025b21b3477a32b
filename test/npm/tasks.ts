// Calls $TOOL as a task with the official SDK, in 2026-07-28 if $NEGOTIATE is set, and prints each state.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OlderClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OlderStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OlderHTTP } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { accept, command, say, url, withToken } from "./client.ts";

const info = { name: "tasks", version: "1.0.0" };
const capabilities = { elicitation: {} };
const call = { name: process.env.TOOL ?? "", arguments: { topic: "ACME-1", ambiguous: true } };

if (process.env.NEGOTIATE) {
  const tasks = new TasksClientExtension();
  const client = new Client(info, { capabilities, versionNegotiation: { mode: "auto" }, extensions: [tasks] });
  await client.connect(url ? new StreamableHTTPClientTransport(url, withToken) : new StdioClientTransport(command));
  const outcome = await tasks.callTool(call);
  say("outcome", outcome.kind);
  if (outcome.kind === "task") {
    await tasks.waitFor(outcome.task.taskId, {
      onUpdate: async (task) => {
        say("state", task);
        for (const [key, asked] of Object.entries(task.status === "input_required" ? task.inputRequests : {})) {
          await tasks.update(task.taskId, { [key]: accept(String(asked.params?.message)) });
        }
      },
    });
  }
  await client.close();
} else {
  const client = new OlderClient(info, { capabilities });
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => accept(params.message));
  await client.connect(url ? new OlderHTTP(url, withToken) : new OlderStdio(command));
  await client.listTools();
  for await (const message of client.experimental.tasks.callToolStream(call)) {
    say(message.type === "taskCreated" ? "outcome" : "state", message.type === "taskCreated" ? "task" : message);
  }
  await client.close();
}
