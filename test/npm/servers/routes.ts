// The routing that both major versions of the SDK leave to a server's author.
import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Express } from "express";

type Streamable = {
  handleRequest(request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void>;
  close(): Promise<void>;
};

type SSE = {
  sessionId: string;
  handlePostMessage(request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void>;
};

type SessionOptions = {
  sessionIdGenerator: () => string;
  onsessioninitialized: (id: string) => void;
  onsessionclosed: (id: string) => void;
};

/** Gives each session a transport. An unknown one gets unknownStatus: servers in use answer 400 or 404. */
export function routeSessions(
  app: Express,
  unknownStatus: number,
  open: (options: SessionOptions) => Promise<Streamable>,
): void {
  const sessions = new Map<string, Streamable>();
  app.all("/mcp", async (request, response) => {
    const id = request.get("mcp-session-id");
    if (id === undefined && request.body?.method === "initialize") {
      const opened: Streamable = await open({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => void sessions.set(id, opened),
        onsessionclosed: (id) => void sessions.delete(id),
      });
      await opened.handleRequest(request, response, request.body);
      return;
    }
    const transport = sessions.get(id ?? "");
    if (transport === undefined) {
      const error = { code: -32000, message: "No valid session ID provided" };
      response.status(id === undefined ? 400 : unknownStatus).json({ jsonrpc: "2.0", id: null, error });
      return;
    }
    await transport.handleRequest(request, response, request.body);
  });
}

/** Gives each POST a transport, which closes with its response. */
export function routeStateless(app: Express, open: () => Promise<Streamable>): void {
  app.post("/mcp", async (request, response) => {
    const transport = await open();
    response.on("close", () => void transport.close());
    await transport.handleRequest(request, response, request.body);
  });
  app.all("/mcp", (_request, response) => void response.sendStatus(405));
}

/** Gives each event stream a transport, whose messages come to /messages. */
export function routeSSE(app: Express, open: (endpoint: string, response: ServerResponse) => Promise<SSE>): void {
  const sessions = new Map<string, SSE>();
  app.get("/sse", async (_request, response) => {
    const transport = await open("/messages", response);
    sessions.set(transport.sessionId, transport);
    response.on("close", () => sessions.delete(transport.sessionId));
  });
  app.post("/messages", async (request, response) => {
    const transport = sessions.get(String(request.query.sessionId));
    if (transport === undefined) {
      response.status(404).send("Session not found");
      return;
    }
    await transport.handlePostMessage(request, response, request.body);
  });
}

export function listen(app: Express, port: string): void {
  app.listen(Number(port), "127.0.0.1", (error) => {
    if (error) {
      throw error;
    }
  });
}
