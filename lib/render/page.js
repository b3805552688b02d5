// SPDX-License-Identifier: LGPL-2.1-or-later
// Gives each timeline an axis, zoom and details. The page is whole without them.
"use strict";

const MOST_ZOOM = 4096;
const TICK_PIXELS = 80;

/** @type {(parent: Element, selector: string) => HTMLElement} */
const part = (parent, selector) => /** @type {HTMLElement} */ (parent.querySelector(selector));

/** @type {(element: HTMLElement, name: string) => number} */
const property = (element, name) => Number(element.style.getPropertyValue(name));

/**
 * @param {number} nanoseconds
 * @param {number} digits
 * @returns {string}
 */
function words(nanoseconds, digits) {
	const size = Math.abs(nanoseconds);
	const [unit, name] = size >= 1e10 ? [1e9, "s"] : size >= 1e6 ? [1e6, "ms"] : [1e3, "us"];

	return `${Number((nanoseconds / unit).toPrecision(digits))} ${name}`;
}

class Timeline {
	/** @param {HTMLElement} figure */
	constructor(figure) {
		this.figure = figure;
		this.view = part(figure, ".view");
		this.length = property(figure, "--length");
		this.start = property(part(figure, ".stall"), "--at");
		this.zoom = 1;
		this.details = document.createElement("output");
		this.details.textContent = "Point at a span for details. Double-click to zoom.";
		this.view.after(this.details);

		this.addButton("+", "Zoom in", () => this.zoomTo(this.zoom * 2));
		this.addButton("\u2212", "Zoom out", () => this.zoomTo(this.zoom / 2));
		this.addButton("All", "Show all", () => this.zoomTo(1));
		this.listen();
		this.drawAxis();
	}

	/**
	 * @param {string} text
	 * @param {string} title
	 * @param {() => void} action
	 */
	addButton(text, title, action) {
		const button = document.createElement("button");

		Object.assign(button, {textContent: text, title, onclick: action});
		part(this.figure, "figcaption").append(button);
	}

	listen() {
		this.view.onscroll = () => this.drawAxis();
		this.view.onpointerover = event => this.pointAt(event.target);
		this.view.ondblclick = event => this.zoomTo(this.zoom * 2, event.clientX);
		this.view.onwheel = event => {
			if (!event.ctrlKey)
				return;
			event.preventDefault();
			this.zoomTo(this.zoom * 2 ** (-event.deltaY / 200), event.clientX);
		};
		addEventListener("resize", () => this.drawAxis());
		addEventListener("beforeprint", () => this.zoomTo(1));
	}

	/**
	 * @param {number} zoom
	 * @param {number} [pointer] what lies there stays in its place; by default, the middle
	 */
	zoomTo(zoom, pointer) {
		const box = this.view.getBoundingClientRect();
		const anchor = pointer === undefined ? box.width / 2 : pointer - box.left;
		const place = (this.view.scrollLeft + anchor) / this.zoom;

		this.zoom = Math.min(Math.max(zoom, 1), MOST_ZOOM);
		part(this.view, ".canvas").style.width = `${100 * this.zoom}%`;
		part(this.view, ".arrows").style.setProperty("--zoom", String(this.zoom));
		this.view.scrollLeft = place * this.zoom - anchor;
		this.drawAxis();
	}

	// It counts from the stall's start, and has only the ticks that are in view.
	drawAxis() {
		const perPixel = this.length / (Math.max(this.view.clientWidth, 1) * this.zoom);
		const power = 10 ** Math.floor(Math.log10(perPixel * TICK_PIXELS));
		const step =
			power * ([1, 2, 5].find(n => n * power >= perPixel * TICK_PIXELS) ?? 10);
		const first = this.view.scrollLeft * perPixel - this.start;
		const last = first + (this.view.clientWidth - TICK_PIXELS / 2) * perPixel;
		const ticks = [];

		for (let time = Math.ceil(first / step) * step; time < last; time += step) {
			const tick = document.createElement("span");

			tick.textContent = time ? words(time, 9) : "0";
			tick.style.left = `${100 * (time + this.start) / this.length}%`;
			ticks.push(tick);
		}
		part(this.view, ".axis").replaceChildren(...ticks);
	}

	/** @param {EventTarget | null} mark */
	pointAt(mark) {
		if (!(mark instanceof HTMLElement) || mark.dataset.text === undefined)
			return;

		const row = mark.closest(".row");
		const name = row?.firstElementChild?.textContent ?? "A hole";
		// The parts' edges are rounded to the picture's grain.
		const about = row === part(this.view, ".row") ? "about " : "";
		const length = words(property(mark, "--ns"), 3);
		const text =
			part(this.figure, ".texts").children[Number(mark.dataset.text)].textContent;
		const start = words(property(mark, "--at") - this.start, 6);

		this.view.querySelector(".pointed")?.classList.remove("pointed");
		mark.classList.add("pointed");
		this.details.textContent = `${name}, for ${about}${length} from ${start}: ${text}`;
	}
}

document.querySelectorAll("figure").forEach(figure => new Timeline(figure));
