// Works with one tool of its own, and no server.
import { work } from "./work.ts";

await work([{ name: "read_graph", input_schema: { type: "object" }, parse: (input) => input, run: () => "pong" }]);
