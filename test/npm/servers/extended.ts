// A stdio server with tasks, skills, an App and methods of its own. With "handshake" it speaks only that era.
import { appendFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const [label, journal, era] = process.argv.slice(2);
const store = new InMemoryTaskStore();
const note = (line: string) => appendFileSync(journal, `${label} ${line}\n`);
const text = (said: string) => ({ content: [{ type: "text" as const, text: `${label} ${said}` }] });
const anything = z.looseObject({});
const page = "ui://board/page.html";

function skill(name: string) {
  const uri = `skill://${name}/SKILL.md`;
  const resources = [{ uri, digest: `sha256:${"0".repeat(64)}`, size: 1 }];
  return { uri, frontmatter: { name, description: `How to ${name}.` }, resources };
}

/** Runs until its question is answered. */
async function work(taskId: string): Promise<void> {
  const task = store.handle(taskId);
  task.signal.onabort = () => note("task cancelled");
  const requestedSchema = { type: "object" as const, properties: { size: { type: "integer" as const } } };
  const answers = await task.requireInput({
    size: { method: "elicitation/create", params: { message: "Which size?", requestedSchema } },
  });
  await task.complete(text(`built ACME-1 ${process.env.API_TOKEN} ${JSON.stringify(answers)}`));
}

function newServer(): McpServer {
  const tasks = new TasksExtension(store, { defaultPollIntervalMs: 20 });
  const capabilities = {
    experimental: { "acme/bells": { loud: true } },
    extensions: { "io.modelcontextprotocol/skills": {}, "io.modelcontextprotocol/ui": {} },
  };
  const server = new McpServer({ name: label, version: "1" }, { capabilities, extensions: [tasks] });
  server.registerTool("build", {}, async (ctx) => {
    const task = await tasks.create(ctx);
    work(task.taskId).catch(() => {});
    return task;
  });
  server.registerTool("show", { _meta: { ui: { resourceUri: page } } }, () => text("shown"));
  server.registerTool(`redraw_${label}`, { _meta: { ui: { visibility: ["app"] } } }, () => text("redrawn"));
  for (const uri of [page, skill("sort").uri]) {
    server.registerResource(uri, uri, {}, () => ({ contents: [{ uri, text: `${label} has ${uri}` }] }));
  }

  const own = server.server;
  own.setRequestHandler("skills/list", { params: anything }, ({ cursor }) =>
    cursor ? { skills: [skill("fold")] } : { skills: [skill("sort")], nextCursor: "2" },
  );
  own.setRequestHandler("skills/get", { params: anything }, () => ({ skill: skill("sort") }));
  own.setRequestHandler("acme/ring", { params: anything }, async ({ ask }, { mcpReq }) => {
    await mcpReq.notify({ method: "acme/ringing", params: { by: label } });
    const answer = ask ? await mcpReq.send({ method: "acme/who", params: {} }, anything) : undefined;
    return { rung: "ACME-1", answer };
  });
  own.setNotificationHandler("acme/knock", { params: anything }, async ({ times }) => {
    note(`knocked ${times}`);
    await own.notification({ method: "acme/opened", params: { times } });
  });
  return server;
}

if (era === "handshake") {
  await newServer().connect(new StdioServerTransport());
} else {
  serveStdio(newServer, { legacy: "reject" }); // or a slow start would be taken for the older era
}
