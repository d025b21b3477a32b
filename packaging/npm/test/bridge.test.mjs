// Tests of the installed package. test/agents/packages_test.go runs them, with their servers and the API's stand-in.
import Anthropic from "@anthropic-ai/sdk";
import { Bridge, NotRunError, OutcomeUnknownError, RunError, ToolError, UsageError } from "mcpbridge";
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import process from "node:process";
import { beforeEach, test } from "node:test";
import { setTimeout } from "node:timers/promises";

const big = 2n ** 53n + 1n;
const client = new Anthropic();
let folder;

// Each test names its own journal in a variable, which only its process has.
beforeEach(() => {
  folder = mkdtempSync(process.env.HOME + "/test");
  process.env.JOURNAL = folder + "/journal";
  writeFileSync(process.env.JOURNAL, "");
});

const noted = () => readFileSync(process.env.JOURNAL, "utf8").split("\n").filter(Boolean);
const command = (...words) => execFileSync("mcpbridge", words, { encoding: "utf8" });
const use = (name, input) => ({ type: "tool_use", id: "toolu_" + name, name, input });
const following = async (bridge, n) => (await bridge.call("helper__following", { n })).structuredContent.result;

// The stand-in makes the calls that a prompt lists, and then repeats their results.
function askingFor(...uses) {
  return { model: "claude-sonnet-5-6", max_tokens: 99, messages: [{ role: "user", content: JSON.stringify(uses) }] };
}

async function waitFor(line) {
  while (!noted().includes(line)) await setTimeout(10);
}

test("a big integer is exact, or refused", async () => {
  await using bridge = await Bridge.open();
  assert.equal(await following(bridge, big), big + 1n);
  await assert.rejects(following(bridge, Number(big)), UsageError);

  const request = { tools: await bridge.tools(), ...askingFor(use("helper__following", { n: JSON.rawJSON(`${big}`) })) };
  assert.match(JSON.stringify(request.tools), /9223372036854775807/);
  const rounded = await bridge.execute(await client.messages.create(request));
  assert.match(rounded.content[0].content[0].text, /^not run: .* may have rounded/);
  const response = await client.messages.create(request).asResponse();
  assert.match(JSON.stringify(await bridge.execute(await response.text())), new RegExp(`${big + 1n}`));
  assert.match(await bridge.instructions(), /Count with care/);
});

test("a model's write needs a rule or a yes", async () => {
  const write = use("helper__note", { text: "x" });
  for (const [options, runs] of [
    [{}, false],
    [{ allow: ["helper__note"] }, true],
    [{ allow: ["helper__note"], deny: ["helper__note(text:x)"] }, false],
    [{ allow: ["helper__note"], profile: "reader" }, false],
    [{ approve: async (call) => call.arguments.text === "x" }, true],
    [{ approve: () => ({ choice: "no", reason: "later" }) }, false],
  ]) {
    writeFileSync(process.env.JOURNAL, "");
    await using bridge = await Bridge.open(options);
    const { content } = await bridge.execute(write);
    assert.deepEqual([content[0].is_error ?? false, noted()], [!runs, runs ? ["x"] : []]);
  }
  await using bridge = await Bridge.open({ approve: () => "n" });
  await assert.rejects(bridge.execute(write), /approve returned "n"/);
  assert.deepEqual(noted(), []);
});

test("a wrong option is refused at once", async () => {
  const wrong = [{ denny: ["helper__note"] }, { deny: ["helper__nothing"] }, { profile: "" }, { servers: [] }, { config: "missing.json" }];
  for (const options of wrong) await assert.rejects(Bridge.open(options), UsageError);
});

test("errors say whether the call ran", async () => {
  const deny = ["helper__note"];
  const bridge = await Bridge.open({ deny });
  deny.pop(); // the bridge has its own copy
  const circle = {};
  circle.n = circle;
  for (const [name, input, kind, ran] of [
    ["helper__nothing", {}, UsageError, false],
    ["helper__following", circle, UsageError, false],
    ["helper__following", { n: NaN }, UsageError, false],
    ["helper__following", { n: "9".repeat(2_000_000) }, UsageError, false],
    ["helper__note", { text: "x" }, NotRunError, false],
    ["helper__refuse", {}, ToolError, true],
    ["helper__crash", {}, OutcomeUnknownError, null],
  ]) {
    const error = await bridge.call(name, input).catch((error) => error);
    assert.deepEqual([error instanceof kind, error.ran], [true, ran], `${name}: ${error}`);
  }
  await bridge.close();
  await assert.rejects(bridge.tools(), /closed/);
});

test("a failed server is warned of", async () => {
  writeFileSync(folder + "/c.json", '{"mcpServers": {"broken": {"command": "no-such-program"}}}');
  await using bridge = await Bridge.open({ config: folder + "/c.json" });
  const [[warning]] = await Promise.all([once(process, "warning"), bridge.tools()]);
  assert.match(warning.message, /no-such-program/);
});

test("calls at once get their own answers", async () => {
  await using bridge = await Bridge.open();
  const numbers = [...Array(2100).keys()];
  assert.deepEqual(await Promise.all(numbers.map((n) => following(bridge, n - 1))), numbers);
});

test("a signal cancels its call", async () => {
  await using bridge = await Bridge.open();
  const controller = new globalThis.AbortController();
  const held = bridge.call("helper__hold", {}, controller);
  await waitFor("holding");
  controller.abort();
  await assert.rejects(held, { name: "AbortError" });
  await waitFor("cancelled");
  assert.equal(await following(bridge, 1), 2);
});

test("a restart repeats no call", async () => {
  await using bridge = await Bridge.open();
  const held = bridge.call("helper__hold");
  await waitFor("holding");
  process.kill(JSON.parse(command("status", "--json")).pid, "SIGKILL");
  await assert.rejects(held, OutcomeUnknownError);
  await bridge.call("helper__note", { text: "first" });
  command("stop", "--all");
  await Promise.all([1, 2, 3].map(() => bridge.call("helper__note", { text: "more" })));
  assert.deepEqual(noted().filter((line) => line !== "cancelled"), ["holding", "first", "more", "more", "more"]);
});

test("the tool runner's writes keep their order", async () => {
  await using bridge = await Bridge.open({ allow: ["helper__note"] });
  const uses = [use("helper__note", { text: "slow", delay: 0.2 }), use("helper__note", { text: "quick" }), use("helper__refuse", {})];
  const answer = await client.beta.messages.toolRunner({ tools: await bridge.runnableTools(), ...askingFor(...uses) });
  assert.match(answer.content.at(-1).text, /noted.*noted.*error: .*no stock/s);
  assert.deepEqual(noted(), ["slow", "quick"]);
});

test("no call of a runner follows a stop", async () => {
  await using bridge = await Bridge.open({ allow: ["helper__note"], approve: () => "stop" });
  const tools = await bridge.runnableTools();
  for (const call of [use("helper__crash", {}), use("helper__note", { text: "x" })]) {
    const answer = await client.beta.messages.toolRunner({ tools, ...askingFor(call) });
    assert.match(answer.content.at(-1).text, /declined/);
  }
  assert.deepEqual(noted(), []);
});

test("run", async () => {
  await using bridge = await Bridge.open();
  const prompt = JSON.stringify([use("helper__following", { n: 41 })]);
  const events = [];
  assert.match((await bridge.run(prompt, { onEvent: (event) => events.push(event.type) })).text, /42/);
  assert.ok(events.includes("call"));
  await assert.rejects(bridge.run(prompt, { max_turns: 1 }), (error) => error instanceof RunError && error.result.turns === 1);
});
