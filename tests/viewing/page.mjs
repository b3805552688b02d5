// node page.mjs PAGE ANSWER DETAILS checks PAGE against the JSON in ANSWER, and that pointing at
// some span shows DETAILS, a pattern. It prints the command that the page gives.
import assert from "node:assert/strict";
import {copyFileSync, readFileSync, writeFileSync} from "node:fs";
import {pathToFileURL} from "node:url";

import {Browser} from "./browser.mjs";

const [page, answer, details] = process.argv.slice(2);
const [stall] = JSON.parse(readFileSync(answer, "utf8")).stalls;
const url = pathToFileURL(page).href;
const browser = await new Browser().start();

const text = selector => browser.run(s => document.querySelector(s).innerText, selector);
const zoom = () => browser.run(() => {
	return Math.round(document.querySelector(".canvas").offsetWidth /
			  document.querySelector(".view").clientWidth);
});

async function click(selector, count = 1) {
	await browser.mouse(await browser.run(s => {
		const element = document.querySelector(s);

		element.scrollIntoView({block: "center"});
		const box = element.getBoundingClientRect();
		return {x: box.x + box.width / 2, y: box.y + box.height / 2};
	}, selector), count);
}

async function checkText() {
	const all = await text("main");

	assert.equal(await text("main:not(:has(article)) h1, article h2"), stall.summary);
	assert.ok(all.includes(stall.parts[0].evidence), stall.parts[0].evidence);
	for (const advice of stall.advice)
		assert.ok(all.includes(advice), advice);
}

async function checkZoom() {
	const ticks = await text(".axis");

	await click("button[title='Zoom in']");
	await click(".view", 2);
	assert.equal(await zoom(), 4);
	assert.notEqual(await text(".axis"), ticks);
	await click("button[title='Zoom out']");
	assert.equal(await zoom(), 2);
	await click("button[title='Show all']");
	assert.deepEqual([await zoom(), await text(".axis")], [1, ticks]);
}

async function checkDetails() {
	const places =
		await browser.run(() => [...document.querySelectorAll("[data-text]")].map(mark => {
			const box = mark.getBoundingClientRect();

			return {
				x: box.x + box.width / 2,
				y: box.y + box.height / 2,
				width: box.width
			};
		}));
	const seen = [];

	for (const place of places.filter(({width}) => width >= 2)) {
		await browser.mouse(place);
		seen.push(await text("output"));
		if (new RegExp(details).test(seen.at(-1)))
			return;
	}
	assert.fail(`no details match ${details}:\n${seen.join("\n")}`);
}

async function visit(name, looks, ...checks) {
	await browser.open(url, looks);
	if (process.env.SCREENSHOTS)
		writeFileSync(`${process.env.SCREENSHOTS}/${page}.${name}.png`,
			      await browser.screenshot());
	assert.ok(await browser.run(() => document.documentElement.scrollWidth) <= looks.width,
		  `too wide: ${name}`);
	for (const check of checks)
		await check();
	assert.deepEqual([browser.requests, browser.complaints], [[url], []]);
}

try {
	if (process.env.SCREENSHOTS)
		copyFileSync(page, `${process.env.SCREENSHOTS}/${page}`);
	await visit("print", {width: 760, media: "print"}, checkText);
	await visit("phone", {width: 380, scheme: "dark"}, checkText);
	await visit("wide", {width: 1200}, checkText, checkDetails, checkZoom);
	console.log(await text("pre"));
} finally {
	await browser.stop();
}
