// node packages.js PACKAGES WAY…
//
// Installs placeguard from what `packaging/build` made, as a user with no Rust would, and uses it. A way is
// `npm`, `tarballs` (npm with no registry), `shell` or `powershell`. It needs only Node, so that each system
// of the release workflow can run it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";
import { gunzipSync } from "node:zlib";

const [packages, ...ways] = process.argv.slice(2);
const isWindows = process.platform === "win32";
const EXE = isWindows ? ".exe" : "";
const CMD = isWindows ? ["cmd", "/c"] : [];
const PLACE = fileURLToPath(new URL("../../fixtures/demo.rbxlx", import.meta.url));
const CONFIG = '{\n  "mcpServers": {}\n}\n';

/** What an npm registry says of each packed package. @param {string} address */
function listings(address) {
  const listed = new Map();
  for (const file of fs.readdirSync(path.join(packages, "npm"))) {
    const tar = gunzipSync(fs.readFileSync(path.join(packages, "npm", file)));
    const header = tar.indexOf("package/package.json\0");
    const size = parseInt(tar.toString("ascii", header + 124, header + 136), 8);
    const manifest = JSON.parse(tar.toString("utf8", header + 512, header + 512 + size));
    assert.equal(manifest.scripts, undefined, `${file} has no install script`);
    const { name, version } = manifest;
    const versions = { [version]: { ...manifest, dist: { tarball: `${address}/npm/${file}` } } };
    listed.set(`/${name}`, JSON.stringify({ name, "dist-tags": { latest: version }, versions }));
  }
  return listed;
}

/** Stands in for npm's registry, and gives its address. */
async function serve() {
  const server = createServer(({ url = "" }, response) => {
    if (url.startsWith("/npm/")) fs.createReadStream(path.join(packages, url)).pipe(response);
    else response.writeHead(listed.has(url) ? 200 : 404).end(listed.get(url));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const address = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
  const listed = listings(address);
  return address;
}

class User {
  folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "pg José ")));
  home = this.file("placeguard-home");
  installed = this.file(".local", "bin", `placeguard${EXE}`);
  config = this.file(".cursor", "mcp.json");

  constructor() {
    const hasRust = (/** @type {string} */ it) => fs.existsSync(path.join(it, `cargo${EXE}`));
    const folders = (process.env.PATH ?? "").split(path.delimiter).filter((it) => !hasRust(it));
    const system = ["SystemRoot", "ComSpec", "PATHEXT", "TEMP", "TMP", "NODE_SKIP_PLATFORM_CHECK"];
    /** @type {NodeJS.ProcessEnv} */
    this.env = {
      ...Object.fromEntries(system.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : []))),
      PATH: folders.join(path.delimiter),
      HOME: this.folder,
      USERPROFILE: this.folder,
      APPDATA: this.file("Roaming"),
      LOCALAPPDATA: this.file("Local"),
      PLACEGUARD_HOME: this.home,
      PLACEGUARD_DOWNLOAD_URL: pathToFileURL(packages).href,
      npm_config_update_notifier: "false",
    };
    for (const folder of [this.home, path.dirname(this.config)]) fs.mkdirSync(folder);
    fs.writeFileSync(path.join(this.home, "config.toml"), "require_terminal = false\n");
    fs.writeFileSync(this.config, CONFIG);
  }

  /** @param {string[]} parts */
  file(...parts) {
    return path.join(this.folder, ...parts);
  }

  /** All that it printed. It throws that if it fails. @param {string[]} words */
  async run([program, ...words], env = {}) {
    // Through a file: under Wine a pipe may stay open after its process has gone.
    const output = fs.openSync(this.file("output"), "w");
    const options = { cwd: this.folder, env: { ...this.env, ...env }, timeout: 300_000 };
    const [code] = await once(
      spawn(program, words, { ...options, stdio: ["ignore", output, output] }),
      "exit",
    );
    fs.closeSync(output);
    const printed = fs.readFileSync(this.file("output"), "utf8");
    assert.equal(code, 0, `${program} ${words.join(" ")}: ${printed}`);
    return printed;
  }

  /** Starts the entry that setup wrote, as its client would. */
  async startAgent() {
    const { command, args } = JSON.parse(fs.readFileSync(this.config, "utf8")).mcpServers.Roblox_Studio;
    assert.equal(command, this.installed);
    const front = spawn(command, [...args, "--place", PLACE], { env: this.env });
    const lines = createInterface(front.stdout)[Symbol.asyncIterator]();
    let sent = 0;
    /** @param {string} method @param {object} params */
    const ask = async (method, params) => {
      const id = ++sent;
      front.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
      for (;;) {
        const message = JSON.parse((await lines.next()).value);
        if (message.id === id) return JSON.stringify(message);
      }
    };
    const clientInfo = { name: "agent", version: "1" };
    await ask("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
    return {
      luau: (/** @type {string} */ code) => ask("tools/call", { name: "run", arguments: { code } }),
      leave: () => front.stdin.end(),
    };
  }
}

/** Tries an altered download first. @param {User} user @param {string[]} installer */
async function runInstaller(user, installer, env = {}) {
  const folder = user.file("altered");
  fs.mkdirSync(folder);
  for (const archive of fs.readdirSync(packages).filter((it) => /\.(zip|gz)$/.test(it))) {
    fs.copyFileSync(path.join(packages, archive), path.join(folder, archive));
    fs.appendFileSync(path.join(folder, archive), "\0");
  }
  const altered = { ...env, PLACEGUARD_DOWNLOAD_URL: pathToFileURL(folder).href };
  await assert.rejects(user.run(installer, altered), /checksum mismatch|wrong checksum/);
  assert.ok(!fs.existsSync(user.installed));
  assert.match(await user.run(installer, env), /placeguard setup/);
  return [user.installed];
}

/** Each gives the words that start placeguard. @type {Record<string, (user: User) => Promise<string[]>>} */
const installers = {
  npm: async () => [...CMD, "npx", "--yes", "--registry", await serve(), "placeguard"],

  // For Wine, whose cmd.exe cannot run the batch file with which npm starts a package's launcher.
  async tarballs(user) {
    const files = fs.readdirSync(path.join(packages, "npm"));
    const ours = files.filter((it) => /^placeguard-\d/.test(it) || it.includes(process.platform));
    const tarballs = ours.map((file) => path.resolve(packages, "npm", file));
    await user.run([...CMD, "npm", "install", "--offline", "--no-audit", ...tarballs]);
    return ["node", user.file("node_modules", "placeguard", "bin", "placeguard.js")];
  },

  async shell(user) {
    // As on a Mac that has shasum and no sha256sum.
    const tools = user.file("tools");
    fs.mkdirSync(tools);
    for (const name of new Set(["/bin", "/usr/bin"].flatMap((it) => fs.readdirSync(it)))) {
      const tool = fs.existsSync(`/usr/bin/${name}`) ? `/usr/bin/${name}` : `/bin/${name}`;
      if (name !== "sha256sum") fs.symlinkSync(tool, path.join(tools, name));
    }
    const installer = ["/bin/sh", path.resolve(packages, "placeguard-installer.sh")];
    const words = await runInstaller(user, installer, { PATH: tools });
    const found = await user.run(["/bin/sh", "-c", ". ~/.profile; command -v placeguard"]);
    assert.equal(found.trim(), user.installed);
    return words;
  },

  async powershell(user) {
    const shell = [process.env.POWERSHELL ?? "powershell", "-NoProfile", "-Command"];
    const installer = [...shell, "Get-Content -Raw $env:INSTALLER | iex"];
    const INSTALLER = path.resolve(packages, "placeguard-installer.ps1");
    const words = await runInstaller(user, installer, { INSTALLER });
    assert.match(await user.run(["reg", "query", "HKCU\\Environment", "/v", "Path"]), /\.local\\bin/);
    return words;
  },
};

assert.ok(ways.length > 0, "Name a way to install.");
for (const way of ways) {
  const user = new User();
  const placeguard = await installers[way](user);
  assert.match(await user.run([...placeguard, "demo"]), /This is all that is left/);
  assert.match(await user.run([...placeguard, "setup", "--yes"]), /Restart Cursor/);
  // What the client starts must not need npx's cache.
  for (const cache of [".npm", "Local/npm-cache", "node_modules"]) {
    fs.rmSync(user.file(cache), { recursive: true, force: true });
  }

  const agent = await user.startAgent();
  assert.match(await agent.luau("workspace.Door:Destroy()"), /Safe mode/);

  const otherBuild = user.file(`placeguard${EXE}`);
  fs.copyFileSync(user.installed, otherBuild);
  fs.appendFileSync(otherBuild, "\0");
  assert.match(await user.run([otherBuild, "setup", "--yes"]), /Open clients reconnect/);
  assert.equal(fs.statSync(user.installed).size, fs.statSync(otherBuild).size);
  // A call that the old controller got as it left has an error for its answer.
  const read = () => agent.luau("return 'a ' .. workspace.Door.Name");
  assert.match((await read()) + (await read()), /a Door/);

  await user.run([user.installed, "setup", "--remove", "--yes"]);
  agent.leave();
  assert.deepEqual(fs.readdirSync(path.dirname(user.installed)), []);
  assert.equal(fs.readFileSync(user.config, "utf8"), CONFIG);
  assert.ok(fs.existsSync(path.join(user.home, "journal.db")));
  console.log(`${way}: installed, ran the demo, was set up, refused a write, was upgraded, and was removed`);
}
