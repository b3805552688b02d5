// node viewer.mjs DIRECTORY TRACE opens TRACE in Perfetto's viewer, which is in DIRECTORY, and then
// its tab of ftrace events. With SCREENSHOTS set to a directory, it leaves a picture there.
import assert from "node:assert/strict";
import {readFile, writeFile} from "node:fs/promises";
import {createServer} from "node:http";
import {extname, resolve} from "node:path";
import {setTimeout} from "node:timers/promises";

import {Browser} from "./browser.mjs";

const [directory, trace] = process.argv.slice(2);
const types = {
	".html": "text/html",
	".js": "text/javascript",
	".css": "text/css",
	".wasm": "application/wasm"
};

const server = createServer((request, response) => {
	const path =
		new URL(request.url, "http://localhost").pathname.replace(/\/$/, "/index.html");

	readFile(directory + path)
		.then(data => response.writeHead(200, {
					      "Content-Type": types[extname(path)] ?? "text/plain"
				      })
				      .end(data),
		      () => response.writeHead(404).end());
});
await new Promise(listening => server.listen(0, "127.0.0.1", listening));

const browser = await new Browser().start(["localhost"]);

// The limit is only there to end a test that has failed.
async function eventually(check) {
	for (let round = 0; !await browser.run(check); round++) {
		assert.ok(round < 600, `never came true: ${check}\n${
					       await browser.run(() => document.body.innerText)}`);
		await setTimeout(200);
	}
}

try {
	await browser.open(`http://localhost:${server.address().port}/?testing=1`,
			   {width: 1500, height: 1100});
	await eventually(() => !!document.querySelector("input[type=file]"));

	const {root} = await browser.call("DOM.getDocument");
	const {nodeId} = await browser.call("DOM.querySelector",
					    {nodeId: root.nodeId, selector: "input[type=file]"});

	await browser.call("DOM.setFileInputFiles", {nodeId, files: [resolve(trace)]});
	await eventually(() => document.body.innerText.includes("stall of "));
	await eventually(() => {
		globals.commandManager.runCommand("perfetto.FtraceRaw#ShowFtraceTab");
		return /sched_switch/.test(document.body.innerText);
	});
	if (process.env.SCREENSHOTS)
		await writeFile(`${process.env.SCREENSHOTS}/viewer.png`,
				await browser.screenshot());
	assert.doesNotMatch(await browser.run(() => document.body.innerText),
			    /import error|Data.loss|Oops|went wrong/i);
} finally {
	await browser.stop();
	server.close();
}
