"""Holds three user turns on the endpoint, and prints the text of each.

Usage: frameworks.py URL TOKEN runner|toolset|langchain|pydantic whole|streamed
"""

import asyncio
import sys
from typing import Any

url, token, framework, delivery = sys.argv[1:]
streamed: bool = delivery == "streamed"
MODEL = "claude-sonnet-5-6"
PROMPTS = ["Read the first note.", "And the second.", "And the third."]


def clock(zone: str) -> str:
    """Tells the time."""
    return "noon"


def with_tool_runner() -> None:
    from anthropic import Anthropic, beta_tool

    client = Anthropic(base_url=url, api_key=token)
    tools: list[Any] = [beta_tool(clock)]
    if framework == "toolset":
        tools.append({"type": "mcp_toolset", "mcp_server_name": "files"})
    history: list[Any] = []
    for prompt in PROMPTS:
        history.append({"role": "user", "content": prompt})
        options: dict[str, Any] = {"model": MODEL, "max_tokens": 4000, "tools": tools, "stream": streamed}
        runner = client.beta.messages.tool_runner(messages=list(history), **options)
        text = ""
        for turn in runner:
            message = turn.get_final_message() if streamed else turn
            text += "".join(block.text for block in message.content if block.type == "text")
            history.append({"role": "assistant", "content": message.content})
            if results := runner.generate_tool_call_response():
                history.append(results)
        print(text)


def with_langchain() -> None:
    from langchain.agents import create_agent
    from langchain_anthropic import ChatAnthropic

    model = ChatAnthropic.model_validate({"model": MODEL, "base_url": url, "api_key": token, "streaming": streamed})
    agent = create_agent(model, tools=[clock])
    history: list[Any] = []
    for prompt in PROMPTS:
        known = len(history)
        history = agent.invoke({"messages": [*history, {"role": "user", "content": prompt}]})["messages"]
        print("".join(message.text for message in history[known:] if message.type == "ai"))


async def with_pydantic_ai() -> None:
    from pydantic_ai import Agent, ModelMessage, TextPart
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    async def drain(_: object, events: Any) -> None:
        async for _ in events:
            pass

    agent = Agent(AnthropicModel(MODEL, provider=AnthropicProvider(base_url=url, api_key=token)), tools=[clock])
    history: list[ModelMessage] = []
    for prompt in PROMPTS:
        result = await agent.run(prompt, message_history=history, event_stream_handler=drain if streamed else None)
        history = result.all_messages()
        parts = [part for message in result.new_messages() for part in message.parts]
        print("".join(part.content for part in parts if isinstance(part, TextPart)))


if framework == "langchain":
    with_langchain()
elif framework == "pydantic":
    asyncio.run(with_pydantic_ai())
else:
    with_tool_runner()
