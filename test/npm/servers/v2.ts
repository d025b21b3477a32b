// A server on version 2 of the official TypeScript SDK. ../../servers/README.md describes its arguments and tools.
import { createMcpExpressApp } from "@modelcontextprotocol/express";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer, type Transport } from "@modelcontextprotocol/server";
import { SSEServerTransport } from "@modelcontextprotocol/server-legacy/sse";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Express } from "express";
import { listen, routeSessions, routeSSE, routeStateless } from "./routes.ts";
import { refuse, refuseTool, repeat, repeatTool, wait, waitTool } from "./tools.ts";

function newServer(): McpServer {
  const server = new McpServer({ name: "typescript-2", version: "1.0.0" });
  server.registerTool("repeat", repeatTool, repeat);
  server.registerTool("refuse", refuseTool, refuse);
  server.registerTool("wait", waitTool, ({ text }, { mcpReq }) =>
    wait(text, { signal: mcpReq.signal, progressToken: mcpReq._meta?.progressToken, notify: mcpReq.notify }),
  );
  return server;
}

/** Puts a new server on a transport. */
async function connect<T extends Transport>(transport: T): Promise<T> {
  await newServer().connect(transport);
  return transport;
}

function newApp(mode: string): Express {
  const app = createMcpExpressApp();
  switch (mode) {
    case "handler": {
      const handle = toNodeHandler(createMcpHandler(newServer));
      app.all("/mcp", (request, response) => handle(request, response, request.body));
      break;
    }
    case "sessions":
      routeSessions(app, 404, (options) => connect(new NodeStreamableHTTPServerTransport(options)));
      break;
    case "stateless":
      routeStateless(app, () => connect(new NodeStreamableHTTPServerTransport({ sessionIdGenerator: undefined })));
      break;
    case "sse":
      routeSSE(app, (endpoint, response) => connect(new SSEServerTransport(endpoint, response)));
      break;
    default:
      throw new Error(`unknown mode ${mode}`);
  }
  return app;
}

const [mode, port] = process.argv.slice(2);
if (mode === "stdio") {
  serveStdio(newServer);
} else {
  listen(newApp(mode), port);
}
