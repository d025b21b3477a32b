// Preloaded into mcp-hub, which would listen on every address. This puts it on
// a free port of loopback, and writes that address to $ADDRESS_FILE.
const fs = require("node:fs");
const http = require("node:http");

const listen = http.Server.prototype.listen;

/**
 * @this {http.Server}
 * @param {number} _port
 * @param {() => void} listening
 * @returns {http.Server}
 */
http.Server.prototype.listen = function (_port, listening) {
  this.once("listening", () => {
    const { address, port } = /** @type {import("node:net").AddressInfo} */ (this.address());
    fs.writeFileSync(/** @type {string} */ (process.env.ADDRESS_FILE), `${address}:${port}`);
  });
  return listen.call(this, 0, "127.0.0.1", listening);
};
