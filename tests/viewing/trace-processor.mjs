// node trace-processor.mjs DIRECTORY TRACE QUERY...
//
// Loads TRACE in Perfetto's trace processor, whose WebAssembly build is in DIRECTORY. For each
// QUERY it prints a line: its rows as JSON. The processor makes that text, which saves decoding its
// cells.
import {readFileSync} from "node:fs";
import {createContext, runInContext} from "node:vm";

const [directory, trace, ...queries] = process.argv.slice(2);

// The numbers of the methods, and of the fields of their messages.
const APPEND = 1, FINISH = 2, QUERY = 3;
const STREAM_MESSAGE = 1, SEQUENCE = 1, METHOD = 2, DATA = 101, QUESTION = 103, SQL = 1;
const APPENDED = 201, ANSWER = 203, ERROR = 2, BATCH = 3, TEXTS = 5;

function varint(number) {
	return number < 128 ? [number] : [number % 128 + 128, ...varint(Math.floor(number / 128))];
}

function field(number, value) {
	if (typeof value === "number")
		return Buffer.from([...varint(number * 8), ...varint(value)]);
	return Buffer.concat(
		[Buffer.from([...varint(number * 8 + 2), ...varint(value.length)]), value]);
}

// The contents of each field of that number which has a length.
function contents(message, number) {
	const found = [];
	let at = 0;
	const take = (scale = 1) =>
		message[at] % 128 * scale + (message[at++] < 128 ? 0 : take(scale * 128));

	while (at < message.length) {
		const tag = take(), value = take();

		if (tag === number * 8 + 2)
			found.push(message.subarray(at, at + value));
		at += tag % 8 === 2 ? value : 0;
	}
	return found;
}

// The engine expects to be a web worker.
async function startEngine() {
	class Request {
		open() {}
		send() {
			this.response = readFileSync(`${directory}/trace_processor.wasm`);
		}
	}
	const worker = createContext({
		console,
		crypto: (await import("node:crypto")).webcrypto,
		performance,
		setTimeout,
		TextDecoder,
		TextEncoder,
		XMLHttpRequest: Request,
		importScripts: () => {},
		location: {href: ""}
	});
	const source = readFileSync(`${directory}/engine_bundle.js`, "utf8");
	const replies = [];
	const port = {postMessage: bytes => replies.push(Buffer.from(bytes))};
	let sequence = 0;

	worker.self = worker;
	runInContext(source.replace(/const wasmBridge =/, "$& self.bridgeOfTest ="), worker);
	await worker.bridgeOfTest.whenInitialized;
	worker.bridgeOfTest.initialize(port);

	return (method, ...fields) => {
		const call = Buffer.concat(
			[field(SEQUENCE, sequence++), field(METHOD, method), ...fields]);

		port.onmessage({
			data: runInContext("Uint8Array", worker).from(field(STREAM_MESSAGE, call))
		});
		return contents(Buffer.concat(replies.splice(0)), STREAM_MESSAGE);
	};
}

function results(replies, number) {
	const all = replies.flatMap(reply => contents(reply, number));
	const [error] = all.flatMap(result => contents(result, ERROR));

	if (error?.length)
		throw new Error(String(error));
	return all;
}

const call = await startEngine();

results(call(APPEND, field(DATA, readFileSync(trace))), APPENDED);
call(FINISH);
for (const query of queries) {
	const [, columns, rest] = query.match(/^select (.*?) from (.*)$/s);
	const sql = `select json_group_array(json(row)) from (select json_array(${
		columns}) as row from ${rest})`;
	const answers = results(call(QUERY, field(QUESTION, field(SQL, Buffer.from(sql)))), ANSWER);
	const texts = answers.flatMap(answer => contents(answer, BATCH))
			      .flatMap(batch => contents(batch, TEXTS));

	console.log(String(Buffer.concat(texts)).replace(/\0$/, ""));
}
