// Drives Chromium through its debugging pipe. It can reach no host but those in `reachable`.
import {spawn} from "node:child_process";
import {mkdtempSync, rmSync} from "node:fs";
import {tmpdir} from "node:os";

export class Browser {
	#waiting = new Map();
	#listeners = [];
	#calls = 0;

	// What the page has asked for, and what it has put on the console.
	requests = [];
	complaints = [];

	async start(reachable = []) {
		const rules = ["MAP * ~NOTFOUND", ...reachable.map(host => `EXCLUDE ${host}`)];
		const flags = [
			"--headless", "--remote-debugging-pipe", "--disable-gpu",
			"--hide-scrollbars", "--disable-quic", "--no-first-run",
			"--disable-background-networking", "--disable-component-update",
			"--disable-sync", "--disable-dev-shm-usage",
			`--host-resolver-rules=${rules}`
		];
		let unread = "";

		this.profile = mkdtempSync(`${tmpdir()}/chromium-`);
		if (process.getuid() === 0)
			flags.push("--no-sandbox");
		this.process = spawn("chromium", [...flags, `--user-data-dir=${this.profile}`],
				     {stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"]});
		this.process.stdio[4].setEncoding("utf8").on("data", text => {
			const messages = (unread + text).split("\0");

			unread = messages.pop();
			messages.forEach(message => this.#take(JSON.parse(message)));
		});

		const {targetId} = await this.call("Target.createTarget", {url: "about:blank"});
		this.session = await this.call("Target.attachToTarget", {targetId, flatten: true});
		for (const domain of ["Page", "Runtime", "Log", "Network"])
			await this.call(`${domain}.enable`);
		return this;
	}

	async stop() {
		const exit = new Promise(resolve => this.process.on("exit", resolve));

		this.session = undefined;
		this.call("Browser.close");
		await exit;
		rmSync(this.profile, {recursive: true, force: true, maxRetries: 10});
	}

	#take({id, result, error, method, params}) {
		if (id)
			this.#waiting.get(id)(result, error);
		else if (method === "Network.requestWillBeSent")
			this.requests.push(params.request.url);
		else if (method === "Runtime.exceptionThrown")
			this.complaints.push(params.exceptionDetails.exception?.description);
		else if (method === "Runtime.consoleAPICalled")
			this.complaints.push(`${params.type}: ${
				params.args.map(a => a.value ?? a.description)}`);
		else if (method === "Log.entryAdded" || method === "Page.javascriptDialogOpening")
			this.complaints.push(params.entry?.text ?? params.message);
		else if (method === "Page.loadEventFired")
			this.#listeners.splice(0).forEach(listener => listener());
	}

	call(method, params = {}) {
		const id = ++this.#calls;

		this.process.stdio[3].write(JSON.stringify({id, method, params, ...this.session}) +
					    "\0");
		return new Promise(
			(resolve, reject) => this.#waiting.set(
				id,
				(result, error) =>
					error ? reject(new Error(`${method}: ${error.message}`)) :
						resolve(result)));
	}

	async open(url, {width = 1200, height = 900, scheme = "light", media = "screen"} = {}) {
		const loaded = new Promise(resolve => this.#listeners.push(resolve));

		this.requests = [];
		this.complaints = [];
		await this.call("Emulation.setDeviceMetricsOverride",
				{width, height, deviceScaleFactor: 1, mobile: width < 500});
		await this.call("Emulation.setEmulatedMedia",
				{media, features: [{name: "prefers-color-scheme", value: scheme}]});
		await this.call("Page.navigate", {url});
		await loaded;
		await this.settle();
	}

	// Runs a function in the page.
	async run(action, ...values) {
		const expression = `(${action})(...${JSON.stringify(values)})`;
		const {result, exceptionDetails} = await this.call(
			"Runtime.evaluate", {expression, returnByValue: true, awaitPromise: true});

		if (exceptionDetails)
			throw new Error(exceptionDetails.exception.description);
		return result.value;
	}

	settle() {
		return this.run(() => new Promise(done => requestAnimationFrame(
							  () => requestAnimationFrame(done))));
	}

	async mouse({x, y}, clickCount = 0) {
		const types = clickCount ? ["mouseMoved", "mousePressed", "mouseReleased"] :
					   ["mouseMoved"];

		for (const type of types)
			await this.call("Input.dispatchMouseEvent", {
				type,
				x,
				y,
				clickCount,
				button: type === "mouseMoved" ? "none" : "left"
			});
		await this.settle();
	}

	async screenshot() {
		const {cssContentSize} = await this.call("Page.getLayoutMetrics");
		const {data} = await this.call(
			"Page.captureScreenshot",
			{captureBeyondViewport: true, clip: {...cssContentSize, scale: 1}});

		return Buffer.from(data, "base64");
	}
}
