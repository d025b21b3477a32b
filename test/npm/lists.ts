// Prints the length of each list that `mcpbridge mcp` gives the official client.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client: Client = new Client({ name: "lists", version: "1" });
const env = process.env as Record<string, string>;
await client.connect(new StdioClientTransport({ command: "mcpbridge", args: ["mcp"], env }));
const lengths: number[] = [
  (await client.listTools()).tools.length,
  (await client.listPrompts()).prompts.length,
  (await client.listResources()).resources.length,
  (await client.listResourceTemplates()).resourceTemplates.length,
];
console.log(lengths.join(" "));
await client.close();
