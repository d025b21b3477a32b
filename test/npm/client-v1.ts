// A client on version 1 of the official TypeScript SDK.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  ElicitRequestSchema,
  LATEST_PROTOCOL_VERSION,
  ResourceUpdatedNotificationSchema,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { accept, command, drive, say, url, withToken } from "./client.ts";

const client = new Client({ name: "typescript-1", version: "1.0.0" }, { capabilities: { elicitation: {} } });
client.setRequestHandler(ElicitRequestSchema, ({ params }) => accept(params.message));
client.setNotificationHandler(ToolListChangedNotificationSchema, () => say("changed", "tools"));
client.setNotificationHandler(ResourceUpdatedNotificationSchema, ({ params }) => say("updated", params.uri));
client.onerror = (error) => say("complaint", error.message);

const http = url && new StreamableHTTPClientTransport(url, withToken);
await client.connect(http ?? new StdioClientTransport(command));
say("connected", http?.protocolVersion ?? LATEST_PROTOCOL_VERSION);
await drive({
  client,
  call: (params, options) => client.callTool(params, undefined, options),
  subscribe: (uri) => client.subscribeResource({ uri }),
});
