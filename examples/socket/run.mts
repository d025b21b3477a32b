// Has the bridge run the loop, and streams the answer. Usage: node run.mts SOCKET PROMPT
import { connect } from "node:net";
import { createInterface } from "node:readline";

interface Message {
  params?: { type: string; text?: string };
  result?: { stop_reason: string };
  error?: { message: string };
}

const [path, prompt]: string[] = process.argv.slice(2);
const link = connect(path);
link.end(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "run", params: { prompt } }) + "\n");

for await (const line of createInterface({ input: link })) {
  const message: Message = JSON.parse(line);
  if (message.error) throw new Error(message.error.message);
  if (message.params?.type === "text") process.stdout.write(message.params.text ?? "");
  if (message.result) console.log(`\n[${message.result.stop_reason}]`);
}
