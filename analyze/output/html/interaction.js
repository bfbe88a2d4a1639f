// Tooltips, and charts that fit their width. Pointer, touch and keyboard reach the same things.

const NARROW = 600;
const tooltip = html("div", { id: "tooltip", role: "tooltip", "aria-live": "polite", hidden: "" });
const hideTooltip = () => { tooltip.hidden = true; };

function showTooltip(lines, x, y) {
	tooltip.replaceChildren(...lines.filter(Boolean).map(line => html("div", {}, line)));
	tooltip.hidden = false;
	const { width, height } = tooltip.getBoundingClientRect();
	const below = y + height + 24 < innerHeight;
	tooltip.style.left = `${Math.max(4, Math.min(x + 14, innerWidth - width - 20))}px`;
	tooltip.style.top = `${Math.max(4, below ? y + 18 : y - height - 10)}px`;
}

// DESCRIBE gives the lines to show while NODE is pointed at, touched or chosen with the arrows.
// SUBJECT is what it stands for, by which it stays chosen when its chart is drawn again.
function withTooltip(node, describe, subject = null) {
	const show = event => showTooltip(describe(), event.clientX, event.clientY);
	Object.assign(node, { describe, subject });
	return fill(node, {
		"data-item": "",
		pointermove: show,
		pointerdown: show,
		pointerleave: event => event.pointerType === "touch" || hideTooltip(),
	}, []);
}

function describeCurrent() {
	const item = document.activeElement?.querySelector(":focus .current");
	if (!item)
		return hideTooltip();
	const box = item.getBoundingClientRect();
	showTooltip(item.describe(), box.left, box.bottom);
}

function leaveItems(box) {
	box.querySelector(".current")?.classList.remove("current");
	hideTooltip();
}

function chooseItem(box, item) {
	leaveItems(box);
	item.classList.add("current");
	item.scrollIntoView({ block: "nearest" });
	describeCurrent();
}

const centreOf = node => {
	const { left, top, width, height } = node.getBoundingClientRect();
	return [left + width / 2, top + height / 2];
};

// How far NODE is from a point: sideways from its nearer end, and down from its middle.
function offsetOf(node, [x, y]) {
	const { left, right, top, height } = node.getBoundingClientRect();
	return [Math.max(left - x, x - right, 0), top + height / 2 - y];
}

const leastBy = (items, cost) => items.map(item => [item, cost(item)])
	.reduce((best, next) => next[1] < best[1] ? next : best, [null, Infinity])[0];

// The nearest of ITEMS in a direction. Up and down it keeps to its place, and sideways to its row.
function neighbour(items, from, [across, down]) {
	const centre = centreOf(from);
	return leastBy(items, item => {
		const [aside, dy] = offsetOf(item, centre), ahead = across ? (centreOf(item)[0] - centre[0]) * across : dy * down;
		return ahead <= 0.01 ? Infinity : across ? ahead + 100 * Math.abs(dy) : ahead + aside;
	}) ?? from;
}

// BOX is one stop for Tab. The arrows go from item to item in it, and Enter clicks.
function withArrows(box, label) {
	const directions = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
	const keydown = event => {
		const items = [...box.querySelectorAll("[data-item]")], current = box.querySelector(".current");
		if (event.key === "Enter" && current) {
			// Or the key would go on to press whatever the click gives the focus to.
			event.preventDefault();
			current.dispatchEvent(new MouseEvent("click"));
		}
		if (!(event.key in directions) || event.shiftKey || event.altKey || !items.length)
			return;
		event.preventDefault();
		chooseItem(box, current ? neighbour(items, current, directions[event.key]) : items[0]);
	};
	return fill(box, { tabindex: 0, role: "group", "aria-label": label, keydown, blur: () => leaveItems(box) }, []);
}

const fittedCharts = [];

// A box that DRAW fills, given its width, once it is visible and whenever that changes.
function fitted(label, draw) {
	const box = withArrows(html("div", { class: "chart" }), label);
	let drawnWidth = 0;
	box.redraw = () => {
		const current = box.querySelector(".current"), place = current && centreOf(current);
		drawnWidth = box.clientWidth;
		hideTooltip();
		box.replaceChildren(draw(Math.max(drawnWidth, 240)));
		// The same item, or the nearest if that one is now out of the picture.
		const again = current && leastBy([...box.querySelectorAll("[data-item]")], item => {
			const [aside, dy] = offsetOf(item, place);
			return item.subject && item.subject === current.subject ? -1 : aside + 100 * Math.abs(dy);
		});
		if (again)
			chooseItem(box, again);
	};
	fittedCharts.push(() => {
		if (box.clientWidth && box.clientWidth !== drawnWidth && !box.closest("details:not([open])"))
			box.redraw();
	});
	return box;
}

function fitCharts() {
	fittedCharts.forEach(fit => fit());
}

addEventListener("keydown", event => event.key === "Escape" && leaveItems(document));
addEventListener("pointerdown", () => leaveItems(document), { capture: true });
addEventListener("scroll", describeCurrent);
addEventListener("resize", fitCharts);
