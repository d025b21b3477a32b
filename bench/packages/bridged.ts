// Works with the daemon's tools.
import { Bridge } from "mcpbridge";
import { work } from "./work.ts";

const bridge = await Bridge.open();
await work(await bridge.runnableTools());
await bridge.close();
