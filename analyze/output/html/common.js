// What all parts of the page use. Text from a trace only ever becomes a text node, never markup.
"use strict";

const STATES = {
	running: "running on a CPU",
	runnable: "waiting for a CPU",
	blocked: "blocked in the kernel",
	sleeping: "asleep",
	unknown: "not known",
};

function fill(node, attributes, children) {
	for (const [name, value] of Object.entries(attributes)) {
		if (typeof value === "function")
			node.addEventListener(name, value);
		else if (value !== false && value !== null)
			node.setAttribute(name, value);
	}
	node.append(...children.flat(Infinity).filter(child => child || child === 0));
	return node;
}

function html(tag, attributes = {}, ...children) {
	return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
	return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function section(title, explanation, ...children) {
	return html("section", {}, html("h2", {}, title), html("p", { class: "note" }, explanation),
		...children);
}

function folded(title, ...children) {
	return html("details", { class: "folded", toggle: fitCharts }, html("summary", {}, title), ...children);
}

function groupBy(rows, keyOf) {
	const groups = new Map();
	for (const row of rows) {
		const key = keyOf(row);
		if (!groups.has(key))
			groups.set(key, []);
		groups.get(key).push(row);
	}
	return groups;
}

const sum = (rows, name) => rows.reduce((total, row) => total + row[name], 0);
const most = (rows, name) => rows.reduce((top, row) => Math.max(top, row[name]), 0);
const formatCount = count => count.toLocaleString("en-US");
const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = share => share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
const threadName = (comm, tid) => tid === null ? comm ?? "?" : `${comm ?? "thread"} (${tid})`;

function unitOf(ns) {
	const units = [[1e9, "s"], [1e6, "ms"], [1e3, "us"]];
	return units.find(([scale]) => Math.abs(ns) >= 0.9995 * scale) ?? [1, "ns"];
}

// As the tables have it: "32.2 ms".
function formatDuration(ns) {
	const [scale, unit] = unitOf(ns), size = Math.abs(ns / scale);
	const decimals = scale === 1 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
	return ns ? `${(ns / scale).toFixed(decimals)} ${unit}` : "0";
}

// As the terminal has it, and as --at takes it: the time of day beside verdicts, or else the trace's seconds.
function formatTime(period, ns, decimals = 6) {
	const time = (period.clock ?? period.origin) + BigInt(Math.round(ns)), seconds = time / 1000000000n;
	const whole = period.clock === null ? seconds : new Date(Number(seconds) * 1000).toISOString().slice(11, 19);
	return whole + (decimals ? "." : "") + String(time % 1000000000n).padStart(9, "0").slice(0, decimals);
}

// Grid lines and labels at round times. X maps a time to its place, and LABEL a time and the step to text.
function timeAxis(from, to, x, top, bottom, label) {
	const rough = Math.max((to - from) * 100 / (x(to) - x(from)), 1);
	const power = 10 ** Math.floor(Math.log10(rough));
	const step = [1, 2, 5, 10].find(factor => factor * power >= rough) * power;
	const axis = svg("g", { class: "axis" }), first = Math.ceil(from / step);
	for (let i = 0; i < 50 && (first + i) * step <= to; i++) {
		const time = (first + i) * step, at = x(time);
		axis.append(svg("line", { x1: at, x2: at, y1: top, y2: bottom + 4 }),
			svg("text", { x: at, y: bottom + 17, "text-anchor": "middle" }, label(time, step)));
	}
	return axis;
}

function legend(...entries) {
	return html("ul", { class: "legend" }, entries.map(([look, text]) =>
		html("li", {}, html("i", { class: `swatch ${look}` }), text)));
}

function bar(share, look = "") {
	return html("span", { class: "track" },
		share > 0 && html("i", { class: look, style: `width:${100 * share}%` }));
}

// Fills for SVG, so that states differ in texture as well as in colour.
function patterns() {
	const pattern = (id, angle, mark) => svg("pattern", {
		id, width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: `rotate(${angle})`,
	}, id !== "lost" && svg("rect", { width: 6, height: 6, class: "ground" }), mark);
	return svg("svg", { class: "patterns", "aria-hidden": true }, svg("defs", {},
		pattern("runnable", 45, svg("rect", { width: 2, height: 6 })),
		pattern("blocked", 45, svg("circle", { cx: 3, cy: 3, r: 1.4 })),
		pattern("lost", -45, svg("rect", { width: 1.2, height: 6 })),
		svg("marker", {
			id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 9, markerHeight: 9,
			markerUnits: "userSpaceOnUse", orient: "auto",
		}, svg("path", { d: "M0 0L8 4L0 8z" }))));
}
