// A client on version 2 of the official TypeScript SDK. With $NEGOTIATE, it tries 2026-07-28 first.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { accept, command, drive, say, url, withToken } from "./client.ts";

const client = new Client(
  { name: "typescript-2", version: "1.0.0" },
  {
    capabilities: { elicitation: {} },
    versionNegotiation: process.env.NEGOTIATE ? { mode: "auto" } : undefined,
    listChanged: { tools: { onChanged: () => say("changed", "tools") } },
  },
);
client.setRequestHandler("elicitation/create", ({ params }) => accept(params.message));
client.setNotificationHandler("notifications/resources/updated", ({ params }) => say("updated", params.uri));
client.onerror = (error) => say("complaint", error.message);

await client.connect(url ? new StreamableHTTPClientTransport(url, withToken) : new StdioClientTransport(command));
say("connected", client.getNegotiatedProtocolVersion());
await drive({
  client,
  call: (params, options) => client.callTool(params, options),
  subscribe: (uri) =>
    client.getProtocolEra() === "modern"
      ? client.listen({ resourceSubscriptions: [uri] })
      : client.subscribeResource({ uri }),
});
