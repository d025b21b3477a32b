// Finding the daemon.

import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { NotRunError, UsageError, warn } from "./errors.js";
import type { Json, Options } from "./types.js";

/** Returns the command that was installed with this package. In a bundle, that is looked for from the bundle's place. */
function findBinary(): string {
  try {
    const manifest = createRequire(import.meta.url ?? process.argv[1]).resolve("mcpbridge/package.json");
    return join(dirname(manifest), "bin", "mcpbridge");
  } catch (cause) {
    throw new NotRunError("cannot find the package's binary; a bundle needs node_modules/mcpbridge beside it", { cause });
  }
}

/** What a program brings to the daemon: its options, and its variables and directory as they were at first. */
export class Caller {
  readonly #env = { ...process.env };
  readonly #cwd = process.cwd();
  readonly #flags: string[];
  readonly #params: Json;
  readonly approve: Options["approve"];

  constructor({ config, cwd, approve, ...params }: Options) {
    const flags = Object.entries({ config, dir: cwd, profile: params.profile });
    this.#flags = flags.filter(([, value]) => value !== undefined).map(([name, value]) => `--${name}=${value}`);
    this.#params = { ...structuredClone(params), approve: Boolean(approve) }; // the daemon refuses an option that it does not know
    this.approve = approve;
  }

  get greeting(): Json {
    return this.paramsWith({ env: this.#env });
  }

  /** Adds a request's own params. They cannot lift the bridge's restrictions. */
  paramsWith(params: Json): Json {
    const clash = Object.keys(params).find((key) => key !== "timeout" && this.#params[key] !== undefined);
    if (clash) throw new UsageError(`not run: ${clash} is set for the whole bridge; open another for this`);
    return { ...this.#params, ...params };
  }

  /** Starts the daemon if none is running, and returns the path of its socket. */
  findSocket(): Promise<string> {
    return new Promise((resolve, reject) => {
      const words = ["socket", "--json", ...this.#flags];
      execFile(findBinary(), words, { env: this.#env, cwd: this.#cwd }, (error, stdout, stderr) => {
        const said = stderr.replace(/^mcpbridge: /gm, "").trim();
        if (error) {
          reject(error.code === 2 ? new UsageError(said) : new NotRunError(said || `cannot run mcpbridge: ${error.message}`));
          return;
        }
        if (said) said.split("\n").forEach((line) => warn(line));
        resolve(JSON.parse(stdout) as string);
      });
    });
  }
}
