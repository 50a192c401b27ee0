// Reads a job from standard input, and photographs each of its pages. DevTools gives a picture the page's own size.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { page } from "./page.mjs";

const job = await json(process.stdin);
const flags = [
  ...["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
  ...["--disable-component-update", "--disable-sync", "--remote-debugging-pipe"],
  `--user-data-dir=${resolve(mkdtempSync("profile-"))}`,
  ...(process.geteuid() === 0 ? ["--no-sandbox"] : []), // Chromium refuses to start as root without it.
];
const stdio = ["ignore", "ignore", "ignore", "pipe", "pipe"];
const browser = spawn(job.browser, flags, { stdio, timeout: 120_000 });

let unread = "";
let lastId = 0;
browser.stdio[4].setEncoding("utf8").on("data", (chunk) => {
  const messages = (unread + chunk).split("\0");
  unread = messages.pop();
  for (const message of messages.map((text) => JSON.parse(text))) browser.emit(`${message.id ?? message.method}`, message);
});

async function send(method, params, sessionId) {
  browser.stdio[3].write(`${JSON.stringify({ id: ++lastId, method, params, sessionId })}\0`);
  const [{ result, error }] = await once(browser, `${lastId}`);
  if (error) throw new Error(`${method}: ${error.message}`);
  return result;
}

try {
  const { targetId } = await send("Target.createTarget", { url: "about:blank" });
  const { sessionId } = await send("Target.attachToTarget", { targetId, flatten: true });
  const tab = (method, params) => send(method, params, sessionId);
  await tab("Page.enable");
  await tab("Emulation.setDeviceMetricsOverride", { width: 1400, height: 900, deviceScaleFactor: 1, mobile: false });
  for (const [number, shot] of job.shots.entries()) {
    writeFileSync(`${number}.html`, page(shot.columns, job.names));
    const loaded = once(browser, "Page.loadEventFired");
    await tab("Page.navigate", { url: pathToFileURL(`${number}.html`).href });
    await loaded;
    const expression = "document.fonts.ready.then(() => document.body.getBoundingClientRect().toJSON())";
    const { width, height } = (await tab("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true })).result.value;
    const clip = { x: 0, y: 0, width, height, scale: 1 };
    const { data } = await tab("Page.captureScreenshot", { clip, captureBeyondViewport: true });
    writeFileSync(shot.path, Buffer.from(data, "base64"));
  }
} finally {
  browser.stdio[3].end(); // It quits in good order when its pipe closes.
  await once(browser, "exit");
}
