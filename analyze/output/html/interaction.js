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
function withTooltip(node, describe) {
	const show = event => showTooltip(describe(), event.clientX, event.clientY);
	node.describe = describe;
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

const centreOf = node => {
	const { left, top, width, height } = node.getBoundingClientRect();
	return [left + width / 2, top + height / 2];
};

// The nearest of ITEMS in a direction. A step aside counts for more than one ahead.
function neighbour(items, from, [across, down]) {
	const [x, y] = centreOf(from);
	let nearest = from, least = Infinity;
	for (const item of items) {
		const [dx, dy] = centreOf(item).map((place, axis) => place - (axis ? y : x));
		const ahead = dx * across + dy * down;
		const distance = across ? ahead + 100 * Math.abs(dy) : 100 * ahead + Math.abs(dx);
		if (ahead > 0.01 && distance < least)
			[nearest, least] = [item, distance];
	}
	return nearest;
}

// BOX is one stop for Tab. The arrows go from item to item in it, and Enter clicks.
function withArrows(box, label) {
	const directions = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
	const keydown = event => {
		const items = [...box.querySelectorAll("[data-item]")], current = box.querySelector(".current");
		if (event.key === "Enter" && current)
			current.dispatchEvent(new MouseEvent("click"));
		if (!(event.key in directions) || event.shiftKey || event.altKey || !items.length)
			return;
		event.preventDefault();
		const next = current ? neighbour(items, current, directions[event.key]) : items[0];
		leaveItems(box);
		next.classList.add("current");
		next.scrollIntoView({ block: "nearest" });
		describeCurrent();
	};
	return fill(box, { tabindex: 0, role: "group", "aria-label": label, keydown, blur: () => leaveItems(box) }, []);
}

const fittedCharts = [];

// A box that DRAW fills, given its width, once it is visible and whenever that changes.
function fitted(label, draw) {
	const box = withArrows(html("div", { class: "chart" }), label);
	let drawnWidth = 0;
	box.redraw = () => {
		drawnWidth = box.clientWidth;
		hideTooltip();
		box.replaceChildren(draw(Math.max(drawnWidth, 240)));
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
