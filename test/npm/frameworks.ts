// Holds three user turns with a framework, given only a base URL and a token, and prints the text of each.
// Arguments: the endpoint's URL, the token, "ai" or "langchain", "whole" or "streamed", and "thinking" or "plain".
import { createAnthropic } from "@ai-sdk/anthropic";
import { ChatAnthropic } from "@langchain/anthropic";
import { AIMessage, type BaseMessage, HumanMessage } from "@langchain/core/messages";
import * as ai from "ai";
import * as langchain from "langchain";
import { z } from "zod";

const [url, apiKey, framework, delivery, mode] = process.argv.slice(2);
const streamed: boolean = delivery === "streamed";
const thinking = mode === "thinking" ? ({ type: "adaptive", display: "summarized" } as const) : undefined;
const model = "claude-sonnet-5-6";
const prompts: string[] = ["Read the first note.", "And the second.", "And the third."];
const description = "Tells the time.";
const schema = z.object({ zone: z.string() });

async function withAISDK(): Promise<void> {
  const messages: ai.ModelMessage[] = [];
  const settings = {
    model: createAnthropic({ baseURL: `${url}/v1`, apiKey })(model),
    tools: { clock: ai.tool({ description, inputSchema: schema, execute: (): string => "noon" }) },
    stopWhen: ai.stepCountIs(5),
    providerOptions: { anthropic: { thinking } },
  };
  for (const prompt of prompts) {
    messages.push({ role: "user", content: prompt });
    let text = "";
    if (streamed) {
      const result = ai.streamText({ ...settings, messages });
      for await (const part of result.fullStream) {
        if (part.type === "error") throw part.error;
        if (part.type === "text-delta") text += part.text;
      }
      messages.push(...(await result.responseMessages));
    } else {
      const result = await ai.generateText({ ...settings, messages });
      text = result.steps.map((step) => step.text).join("");
      messages.push(...result.responseMessages);
    }
    console.log(text);
  }
}

async function withLangChain(): Promise<void> {
  const agent = langchain.createAgent({
    model: new ChatAnthropic({ model, anthropicApiUrl: url, apiKey, thinking }),
    tools: [langchain.tool((): string => "noon", { name: "clock", description, schema })],
  });
  let messages: BaseMessage[] = [];
  for (const prompt of prompts) {
    const input = { messages: [...messages, new HumanMessage(prompt)] };
    let text = "";
    if (streamed) {
      for await (const [kind, chunk] of await agent.stream(input, { streamMode: ["messages", "values"] })) {
        if (kind === "values") messages = chunk.messages;
        else if (chunk[0].type === "ai") text += chunk[0].text;
      }
    } else {
      messages = (await agent.invoke(input)).messages;
      const answers = messages.slice(input.messages.length).filter((message) => AIMessage.isInstance(message));
      text = answers.map((message) => message.text).join("");
    }
    console.log(text);
  }
}

await (framework === "ai" ? withAISDK() : withLangChain());
