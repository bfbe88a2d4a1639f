// The terminal's text, which the page keeps word for word.
/* global bar, html */
/* eslint no-unused-vars: ["error", { "varsIgnorePattern": "^(readText|proseSection)$" }] */

// A row of a breakdown, such as "  1.30 s  81%  sleep, sleeping". Its details line up below it.
const SHARE = { row: /^ *([\d.]+(?: \w+)?) +(\d+)% {2}(.*)/, detail: /^ {17}\S/ };

// A stall's lines are one that starts with its rank and the indented ones below. The rest is prose.
function paragraphsOf(lines) {
	const paragraphs = [];
	let open = null;
	for (const line of lines) {
		const rank = Number(/^#(\d+) /.exec(line)?.[1]);
		if (line && (!open || rank || open.rank && !line.startsWith(" ")))
			paragraphs.push(open = { rank, lines: [] });
		if (line)
			open.lines.push(line);
		else
			open = null;
	}
	return paragraphs;
}

// Gives each of STALLS its `lines` and `heading`. Returns the other paragraphs: those that come
// before the cards, and those after.
function readText(article, stalls) {
	const lines = [...article.querySelectorAll(".lines p")].map(line => line.textContent);
	const paragraphs = paragraphsOf(lines), before = [], after = [];
	const stallOf = paragraph => stalls.find(stall => stall.rank === paragraph?.rank);
	paragraphs.forEach((paragraph, i) => {
		const own = stallOf(paragraph), next = stallOf(paragraphs[i + 1]);
		if (own)
			own.lines = paragraph.lines;
		else if (next && paragraph.lines[0].endsWith(":") && paragraph.lines.length === 1)
			next.heading = paragraph.lines[0].slice(0, -1);
		else
			(stalls.some(stall => stall.lines) ? after : before).push(paragraph.lines);
	});
	return [before, after];
}

function shareRow([, duration, share, text]) {
	const [what, ...beside] = text.split(/ {2,}/);
	return html("div", { class: "share" }, html("b", {}, duration), html("span", {}, `${share}%`),
		bar(share / 100),
		html("div", {}, what, beside.map(note => html("div", { class: "note" }, note))));
}

function proseLine(line) {
	const [, indent, next, text] = /^( *)(next:)?(.*)/s.exec(line);
	const style = `margin-left:${indent.length / 2}em`;
	return html("p", { style, class: Boolean(next) && "next" }, next && html("b", {}, next), text);
}

function proseParagraph(lines) {
	const paragraph = html("div", { class: "paragraph" });
	for (const line of lines) {
		const share = SHARE.row.exec(line), above = paragraph.lastChild;
		if (above?.matches(".share") && SHARE.detail.test(line))
			above.lastChild.append(html("div", { class: "note" }, line.trim()));
		else if (above?.matches(".next") && line.startsWith(" "))
			above.append(" ", line.trim());
		else
			paragraph.append(share ? shareRow(share) : proseLine(line));
	}
	return paragraph;
}

function proseSection(paragraphs, look) {
	return paragraphs.length > 0 &&
		html("div", { class: `lines ${look}` }, paragraphs.map(proseParagraph));
}
