// Starts the servers in $SERVERS all at once, and works with their tools through the SDK's MCP helper.
import { type MCPClientLike, mcpTools } from "@anthropic-ai/sdk/helpers/beta/mcp";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport, type StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import { work } from "./work.ts";

async function start(server: StdioServerParameters) {
  const client = new Client({ name: "direct", version: "1" });
  await client.connect(new StdioClientTransport(server));
  const { tools } = await client.listTools();
  return { client, tools: mcpTools(tools, client as MCPClientLike) };
}

const servers = JSON.parse(process.env.SERVERS!) as Record<string, StdioServerParameters>;
const started = await Promise.all(Object.values(servers).map(start));
await work(started.flatMap(({ tools }) => tools));
await Promise.all(started.map(({ client }) => client.close()));
