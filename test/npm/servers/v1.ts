// A server on version 1 of the official TypeScript SDK. ../../servers/README.md describes its arguments and tools.
import { randomUUID } from "node:crypto";
import { InMemoryEventStore } from "@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { Express } from "express";
import { listen, routeSessions, routeSSE, routeStateless } from "./routes.ts";
import { refuse, refuseTool, repeat, repeatTool, wait, waitTool } from "./tools.ts";

const [mode, port] = process.argv.slice(2);

/** In the polling mode, ends a call's stream, so that the client must resume it to get the rest. */
function hangUp({ closeSSEStream }: { closeSSEStream?: () => void }): void {
  if (mode !== "polling") {
    return;
  }
  if (closeSSEStream === undefined) {
    throw new Error("this client cannot resume a stream");
  }
  closeSSEStream();
}

/** Puts a new server on a transport. */
async function connect<T extends Transport>(transport: T): Promise<T> {
  const server = new McpServer({ name: "typescript-1", version: "1.0.0" });
  server.registerTool("repeat", repeatTool, repeat);
  server.registerTool("refuse", refuseTool, (input, extra) => {
    hangUp(extra);
    return refuse(input);
  });
  server.registerTool("wait", waitTool, ({ text }, extra) => {
    hangUp(extra);
    const progressToken = extra._meta?.progressToken;
    return wait(text, { signal: extra.signal, progressToken, notify: extra.sendNotification });
  });
  await server.connect(transport);
  return transport;
}

async function newApp(): Promise<Express> {
  const app = createMcpExpressApp();
  switch (mode) {
    case "sessions":
      routeSessions(app, 400, (options) => connect(new StreamableHTTPServerTransport(options)));
      break;
    case "resumable":
    case "polling":
      routeSessions(app, 404, (options) =>
        connect(new StreamableHTTPServerTransport({ ...options, eventStore: new InMemoryEventStore() })),
      );
      break;
    case "single": {
      // The process has one session. Until it is opened, every other request gets 400 "Server not initialized".
      const transport = await connect(new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID }));
      app.all("/mcp", (request, response) => transport.handleRequest(request, response, request.body));
      break;
    }
    case "stateless":
      routeStateless(app, () => connect(new StreamableHTTPServerTransport({ sessionIdGenerator: undefined })));
      break;
    case "sse":
      routeSSE(app, (endpoint, response) => connect(new SSEServerTransport(endpoint, response)));
      break;
    default:
      throw new Error(`unknown mode ${mode}`);
  }
  return app;
}

if (mode === "stdio") {
  await connect(new StdioServerTransport());
} else {
  listen(await newApp(), port);
}
