"""Tests of the installed package. test/agents/packages_test.go runs them, with their servers and the API's stand-in."""

import asyncio
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from anthropic import Anthropic, AsyncAnthropic

from mcpbridge import (
    AsyncBridge,
    Bridge,
    BridgeWarning,
    NotRunError,
    OutcomeUnknownError,
    RunError,
    ToolError,
    UsageError,
)

BIG = 2**53 + 1


def use(name, **arguments):
    return {"type": "tool_use", "id": f"toolu_{name}", "name": name, "input": arguments}


def asking_for(*uses):
    """The stand-in makes the calls that a prompt lists, and then repeats their results."""
    return {"model": "claude-sonnet-5-6", "max_tokens": 99, "messages": [{"role": "user", "content": json.dumps(uses)}]}


def following(result):
    return result["structuredContent"]["result"]


def command(*words):
    return subprocess.run(["mcpbridge", *words], check=True, capture_output=True, text=True).stdout


def kill_daemon():
    os.kill(json.loads(command("status", "--json"))["pid"], signal.SIGKILL)


class Journal:
    """Each test names its own in a variable, which only its process has."""

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=Path.home()))
        self.journal = self.folder / "journal"
        self.journal.touch()
        os.environ["JOURNAL"] = str(self.journal)

    def noted(self):
        return self.journal.read_text().split()

    def wait_for(self, line):
        deadline = time.monotonic() + 120
        while line not in self.noted():
            self.assertLess(time.monotonic(), deadline, f"the journal never had {line!r}")
            time.sleep(0.01)


class Threads(Journal, unittest.TestCase):
    def test_the_sdks_objects_and_big_integers(self):
        with Bridge() as bridge, Anthropic() as client:
            request = asking_for(use("helper__following", n=BIG))
            reply = client.messages.create(tools=bridge.tools(), **request)
            with client.messages.stream(tools=bridge.tools(), **request) as stream:
                streamed = stream.get_final_message()
            for turn in (reply, streamed, reply.content, reply.content[-1], {"role": "assistant", "content": reply.content}):
                self.assertIn(str(BIG + 1), json.dumps(bridge.execute(turn)))
            self.assertEqual(following(bridge.call("helper__following", {"n": BIG})), BIG + 1)
            self.assertIn("Count with care.", bridge.instructions())

    def test_a_models_write_needs_a_rule_or_a_yes(self):
        def answering(answer):
            return {"approve": lambda call: call["arguments"] == {"text": "x"} and answer}

        for options, runs in [
            ({}, False),
            ({"allow": ["helper__note"]}, True),
            ({"allow": ["helper__note"], "deny": ["helper__note(text:x)"]}, False),
            ({"allow": ["helper__note"], "profile": "reader"}, False),
            (answering(True), True),
            (answering(False), False),
            (answering({"choice": "no", "reason": "later"}), False),
        ]:
            with self.subTest(options), Bridge(**options) as bridge:
                self.journal.write_text("")
                result = bridge.execute(use("helper__note", text="x"))["content"][0]
                self.assertEqual((result.get("is_error", False), self.noted()), (not runs, ["x"] * runs))
        with Bridge(**answering("n")) as bridge, self.assertRaisesRegex(TypeError, "approve returned 'n'"):
            bridge.execute(use("helper__note", text="x"))
        self.assertEqual(self.noted(), [])

    def test_a_wrong_option_is_refused_at_once(self):
        for options in [
            {"denny": ["helper__note"]},
            {"deny": ["helper__nothing"]},
            {"deny": "helper__note"},
            {"profile": "raeder"},
            {"profile": ""},
            {"servers": ["nothing"]},
            {"servers": []},
            {"config": "missing.json"},
            {"config": ""},
            {"cwd": "missing"},
        ]:
            with self.subTest(options), self.assertRaises(UsageError):
                Bridge(**options)

    def test_errors_say_whether_the_call_ran(self):
        with Bridge(deny=["helper__note"]) as bridge:
            for name, arguments, kind, ran in [
                ("helper__nothing", {}, UsageError, False),
                ("helper__following", {"n": float("nan")}, UsageError, False),
                ("helper__following", {"n": "9" * 2_000_000}, UsageError, False),
                ("helper__note", {"text": "x"}, NotRunError, False),
                ("helper__refuse", {}, ToolError, True),
                ("helper__crash", {}, OutcomeUnknownError, None),
            ]:
                with self.subTest(name), self.assertRaises(kind) as caught:
                    bridge.call(name, arguments)
                self.assertIs(caught.exception.ran, ran)
        self.assertRaisesRegex(UsageError, "closed", bridge.tools)

    def test_failed_servers_and_skipped_files_are_warned_of(self):
        config = self.folder / ".mcp.json"
        config.write_text('{"mcpServers": {"broken": {"command": "no-such-program"}}}')
        with self.assertWarnsRegex(BridgeWarning, "not trusted"):
            Bridge(cwd=self.folder).close()
        with Bridge(config=config) as bridge, self.assertWarnsRegex(BridgeWarning, "no-such-program"):
            bridge.tools()

    def test_threads_and_forks_get_their_own_answers(self):
        def count_from(start):
            numbers = range(start, start + 50)
            return all(following(bridge.call("helper__following", {"n": n})) == n + 1 for n in numbers)

        with Bridge() as bridge:
            with ThreadPoolExecutor(8) as pool:
                self.assertTrue(all(pool.map(count_from, range(0, 8000, 1000))))
            if (child := os.fork()) == 0:
                os._exit(not count_from(-100))
            self.assertTrue(count_from(100))
            self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_ctrl_c_cancels_the_call(self):
        def interrupt():
            self.wait_for("holding")
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        with Bridge() as bridge:
            threading.Thread(target=interrupt).start()
            self.assertRaises(KeyboardInterrupt, bridge.call, "helper__hold")
            self.wait_for("cancelled")
            self.assertEqual(following(bridge.call("helper__following", {"n": 1})), 2)

    def test_a_restart_repeats_no_call(self):
        with Bridge() as bridge, ThreadPoolExecutor() as pool:
            held = pool.submit(bridge.call, "helper__hold")
            self.wait_for("holding")
            kill_daemon()
            self.assertIsInstance(held.exception(), OutcomeUnknownError)
            bridge.call("helper__note", {"text": "first"})
            command("stop", "--all")
            bridge.call("helper__note", {"text": "second"})
        self.assertEqual([line for line in self.noted() if line != "cancelled"], ["holding", "first", "second"])

    def test_the_tool_runner(self):
        with Bridge() as bridge, Anthropic() as client:
            request = asking_for(use("helper__following", n=BIG), use("helper__note", text="x"))
            answer = client.beta.messages.tool_runner(tools=bridge.runnable_tools(), **request).until_done()
        self.assertRegex(answer.content[-1].text, f"(?s){BIG + 1}.*error: not run")

    def test_no_call_of_a_runner_follows_a_stop(self):
        with Bridge(allow=["helper__note"], approve=lambda _: "stop") as bridge, Anthropic() as client:
            request = asking_for(use("helper__crash"), use("helper__note", text="x"))
            answer = client.beta.messages.tool_runner(tools=bridge.runnable_tools(), **request).until_done()
        self.assertIn("stopped the work", answer.content[-1].text)
        self.assertEqual(self.noted(), [])

    def test_run(self):
        prompt = json.dumps([use("helper__following", n=41)])
        with Bridge(deny=["helper__note"]) as bridge:
            events = []
            self.assertIn("42", bridge.run(prompt, on_event=events.append)["text"])
            self.assertIn("call", [event["type"] for event in events])
            self.assertRaises(UsageError, bridge.run, prompt, deny=[])
            with self.assertRaises(RunError) as caught:
                bridge.run(prompt, max_turns=1)
        self.assertEqual(caught.exception.result["stop_reason"], "max_turns")


class Tasks(Journal, unittest.IsolatedAsyncioTestCase):
    async def test_tasks_get_their_own_answers(self):
        async with AsyncBridge() as bridge:
            results = await asyncio.gather(*(bridge.call("helper__following", {"n": BIG + n}) for n in range(2100)))
        self.assertEqual([following(result) - BIG for result in results], list(range(1, 2101)))

    async def test_cancelling_a_task_cancels_its_call(self):
        async with AsyncBridge() as bridge:
            held = asyncio.create_task(bridge.call("helper__hold"))
            await asyncio.to_thread(self.wait_for, "holding")
            held.cancel()
            await asyncio.to_thread(self.wait_for, "cancelled")
            self.assertEqual(following(await bridge.call("helper__following", {"n": 1})), 2)

    async def test_a_restart_repeats_no_call(self):
        async with AsyncBridge() as bridge:
            held = asyncio.create_task(bridge.call("helper__hold"))
            await asyncio.to_thread(self.wait_for, "holding")
            kill_daemon()
            with self.assertRaises(OutcomeUnknownError):
                await held
            await bridge.call("helper__note", {"text": "first"})
            command("stop", "--all")
            await asyncio.gather(*(bridge.call("helper__note", {"text": "more"}) for _ in range(3)))
        self.assertEqual([line for line in self.noted() if line != "cancelled"], ["holding", "first", *["more"] * 3])

    async def test_the_tool_runner_with_approvals(self):
        async def approve(call):
            return call["arguments"]["text"] == "yes"

        async with AsyncBridge(approve=approve) as bridge, AsyncAnthropic() as client:
            request = asking_for(use("helper__note", text="yes"), use("helper__note", text="no"))
            await client.beta.messages.tool_runner(tools=await bridge.runnable_tools(), **request).until_done()
        self.assertEqual(self.noted(), ["yes"])


class Loops(Journal, unittest.TestCase):
    def test_a_bridge_outlives_an_event_loop(self):
        bridge = AsyncBridge()
        for n in range(2):
            self.assertEqual(following(asyncio.run(bridge.call("helper__following", {"n": n}))), n + 1)


if __name__ == "__main__":
    unittest.main()
