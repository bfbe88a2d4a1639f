// stacks.js MODE: runs in many kinds of frames, until its input ends. Then it prints the callers of
// each place as V8 saw them, innermost first.
const inspector = require("inspector");
const vm = require("vm");

const mode = process.argv[2], profiles = mode !== "churn";
const session = new inspector.Session(), seen = [];
let total = 0, garbage, inline, ends = false;

function work() {
	const secret = "hunter" + "2".repeat(8);

	for (const end = performance.now() + 0.5; performance.now() < end;)
		garbage = [secret, total += Math.sqrt(total) % 3, () => garbage];
}

function 价格() {
	[1, 2].sort(() => work());
}

function descend(depth) {
	return depth ? descend(depth - 1) + 1 : work();
}

function* produce() {
	yield work();
}

class Till {
	constructor() {
		work();
	}

	get "day:total"() {
		return work();
	}
}

const shop = { shelves: {} };
shop.shelves.restockEverything = function () {
	work();
};

async function variety() {
	await null;
	价格();
	descend(20);
	garbage = [...produce(), new Till()["day:total"]];
	shop.shelves.restockEverything();
	inline(work);
	JSON.stringify({ toJSON: () => work() });
}

// All but the three `for` functions are inlined into `serve`, and each leads to only one of those.
const forCash = () => work(), forCard = () => work(), forNothing = () => work();
const countCoins = () => forCash(), payCash = () => countCoins();
const askBank = () => forCard(), checkPin = () => askBank(), payCard = () => checkPin();

const serveAgain = () => serve(false);

function serve(isFirst = true) {
	if (isFirst)
		return serveAgain();
	payCash();
	forNothing();
	payCard();
}

function inlineAll() {
	const [keep, prepare, optimize] = ["NeverOptimizeFunction", "PrepareFunctionForOptimization",
		"OptimizeFunctionOnNextCall"].map(name => new Function("f", `%${name}(f)`));

	[forCash, forCard, forNothing].forEach(keep);
	[countCoins, payCash, askBank, checkPin, payCard, serveAgain, serve].forEach(prepare);
	serve();
	optimize(serve);
}

// Its frames spell NUMBER.
function spell(number) {
	const even = () => spell(number >> 1), odd = () => spell(number >> 1);

	if (number)
		return number % 2 ? odd() : even();
	tell();
	for (let i = 0; i < 12; i++)
		work();
}

// Each function dies at once, and a twin with other names takes its memory.
function churn(number) {
	const name = `made${1000 + number}`;
	const source = `${"\n".repeat(number).padEnd(20000)}(function ${name}(f) { f(${number}); })`;

	vm.runInThisContext(source, `/${name}.js`)(spell);
	global.gc();
}

function describe(name, file, line) {
	return `${name ?? ""}:${file.replace(/^file:..|(?<=^data:).*/, "")}:${line}`;
}

// A profile would miss some of these stacks, and keep their functions alive.
function tell() {
	Error.stackTraceLimit = Infinity;
	Error.prepareStackTrace = (_, sites) => sites.slice(1).map(site =>
		describe(site.getFunctionName(), site.getFileName(), site.getEnclosingLineNumber()));
	seen.push(new Error().stack.join(" "));
}

function take(nodes, node, callers) {
	const { functionName, url, lineNumber } = node.callFrame;
	const frame = describe(functionName, url, lineNumber + 1);

	if (functionName === "work")
		seen.push(callers.join(" "));
	for (const id of node.children || [])
		take(nodes, nodes.get(id), url ? [frame, ...callers] : callers);
}

const hot = [work, 价格, descend, shop.shelves.restockEverything];
const recompile = mode === "recompile" && new Function("f",
	"%DeoptimizeFunction(f); %PrepareFunctionForOptimization(f); %OptimizeFunctionOnNextCall(f)");

function turn(number) {
	if (mode === "inlined")
		serve();
	else if (profiles)
		variety();
	else
		churn(number);
	if (mode === "recompile") {
		hot.forEach(recompile);
		global.gc();
	}
	setImmediate(ends ? finish : turn, number + 1);
}

function finish() {
	if (profiles)
		session.post("Profiler.stop", (_, { profile }) =>
			take(new Map(profile.nodes.map(node => [node.id, node])), profile.nodes[0], []));
	console.log(seen.join("\n"));
}

if (mode === "inlined")
	inlineAll();
if (profiles) {
	session.connect();
	session.post("Profiler.enable");
	session.post("Profiler.start");
}
import(`data:text/javascript,export default f => f(); // hunter${2}`).then(module => {
	inline = module.default;
	console.log("ready");
	setImmediate(turn, 1);
});
process.stdin.on("end", () => ends = true).resume();
