// Reads the page's tables, and makes them sort and filter.

const ROWS_AT_FIRST = 20;

const COLUMN_HELP = {
	comm: "The thread's name",
	tid: "Thread id",
	pid: "Process id",
	prio: "The kernel's priority: lower runs first, and below 100 is real time",
	p50_ns: "Half took at most this long",
	p99_ns: "99% took at most this long",
	p999_ns: "99.9% took at most this long",
	max_start_ns: "When the longest began, in the trace's seconds",
	...Object.fromEntries(Object.entries(STATES).map(([state, text]) => [`${state}_ns`, `Time ${text}`])),
};

function cellValue(cell) {
	const exact = cell.dataset.v;
	if (exact === undefined)
		return cell.textContent.replace(/\n$/, "") || null;
	return exact === "" ? null : Number(exact);
}

// Each row is an object by column name, and `element` is its place in the page.
function readTable(container) {
	const element = container.querySelector("table");
	const headings = [...element.tHead.rows[0].cells];
	const rows = [...element.tBodies[0].rows].map(tr => {
		const cells = [...tr.cells].map((cell, i) => [headings[i].dataset.name, cellValue(cell)]);
		return { ...Object.fromEntries(cells), element: tr, searched: null };
	});
	return { container, element, headings, rows };
}

// Amounts sort downwards first, the rest upwards. What is unknown comes last either way.
function sortTable(table, heading) {
	const name = heading.dataset.name, before = heading.getAttribute("aria-sort");
	const upwards = before ? before === "descending" : !heading.classList.contains("amount");
	const compare = (a, b) => typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b;
	table.sorted.sort(({ [name]: a }, { [name]: b }) =>
		a === null || b === null ? (a === null) - (b === null) : compare(a, b) * (upwards ? 1 : -1));
	table.headings.forEach(other => other.removeAttribute("aria-sort"));
	heading.setAttribute("aria-sort", upwards ? "ascending" : "descending");
	showRows(table);
}

// Sorting and filtering go through all rows, though only the first are shown.
function showRows(table) {
	const textOf = row => row.searched ??= [...row.element.cells].map(cell => cell.textContent).join(" ").toLowerCase();
	const found = table.sorted.filter(row => table.words.every(word => textOf(row).includes(word)));
	const body = table.element.tBodies[0];
	body.replaceChildren();
	found.slice(0, table.shown).forEach(row => body.append(row.element));
	table.status.textContent = (table.words.length ? `${formatCount(found.length)} of ` : "") + plural(table.rows.length, "row");
	table.more.hidden = found.length <= table.shown;
}

function rowControls(table) {
	const change = changes => showRows(Object.assign(table, changes));
	change({
		sorted: [...table.rows], words: [], shown: ROWS_AT_FIRST,
		status: html("span", { class: "note", role: "status" }),
		more: html("button", { class: "more", click: () => change({ shown: 5 * table.shown }) }, "Show more rows"),
	});
	table.element.parentNode.after(table.more);
	return [html("input", {
		type: "search", placeholder: "Filter", "aria-label": "Filter rows",
		input: ({ target }) => change({ words: target.value.toLowerCase().split(/\s+/).filter(Boolean) }),
	}), table.status];
}

function minorColumnsControl(table) {
	const minor = table.headings.filter(heading => heading.classList.contains("minor"));
	for (const { cellIndex } of minor)
		table.rows.forEach(row => row.element.cells[cellIndex].classList.add("minor"));
	table.element.classList.add("brief");
	return minor.length > 0 && html("label", {}, html("input", {
		type: "checkbox",
		change: ({ target }) => table.element.classList.toggle("brief", !target.checked),
	}), "All columns");
}

function addStateBars(table) {
	const states = Object.keys(STATES);
	table.element.tHead.rows[0].append(html("th", { class: "text" }, "share of its time"));
	for (const row of table.rows) {
		const whole = states.reduce((total, state) => total + row[`${state}_ns`], 0);
		const shares = states.map(state => [state, row[`${state}_ns`] / whole]).filter(([, share]) => share);
		row.element.append(html("td", {}, withTooltip(
			html("span", { class: "track stacked" }, shares.map(([state, share]) =>
				html("i", { class: `swatch ${state}`, style: `width:${100 * share}%` }))),
			() => [threadName(row.comm, row.tid),
				...shares.map(([state, share]) => `${percent(share)} ${STATES[state]}`)])));
	}
	table.element.parentNode.after(legend(...Object.entries(STATES)));
}

function enhanceTable(table) {
	if (!table.rows.length) {
		table.element.parentNode.replaceWith(html("p", { class: "note" },
			"No rows: there was no such activity, or the filters selected none."));
		return;
	}
	for (const heading of table.headings)
		heading.replaceChildren(html("button", {
			title: COLUMN_HELP[heading.dataset.name] ?? "Sort by this column",
			click: () => sortTable(table, heading),
		}, heading.textContent));
	const title = table.container.querySelector("h2");
	const controls = html("div", { class: "controls" }, rowControls(table), minorColumnsControl(table));
	const top = html("div", { class: "titled" });
	title.replaceWith(top);
	top.append(title, controls);
	if (Object.keys(STATES).every(state => `${state}_ns` in table.rows[0]))
		addStateBars(table);
}
