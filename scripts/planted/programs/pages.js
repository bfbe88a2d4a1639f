// pages.js http|http2 PORT: a query is a time in milliseconds.
const [protocol, port] = process.argv.slice(2);
const polls = new Map();
let checksum = 0;

function renderPage(ms) {
  for (const end = performance.now() + ms; performance.now() < end; ) {
    for (let i = 0; i < 5000; i++) checksum = (checksum * 31 + i) | 0;
  }
}

function sweepSessions(ms) {
  for (const end = performance.now() + ms; performance.now() < end; ) {
    for (let i = 0; i < 5000; i++) checksum ^= checksum << 3 ^ i;
  }
}

function endPoll(response) {
  clearTimeout(polls.get(response));
  polls.delete(response);
  response.end("ok");
}

function handle(request, response) {
  const [path, query] = request.url.split("?");
  const ms = Number(query);
  if (path === "/poll") {
    polls.set(response, setTimeout(endPoll, ms, response));
  } else if (path === "/sleep") {
    setTimeout(() => response.end("ok"), ms);
  } else {
    if (path === "/render") renderPage(ms);
    if (path === "/sweep") setInterval(sweepSessions, 250, ms);
    if (path === "/publish") [...polls.keys()].filter(() => Math.random() < 0.05).forEach(endPoll);
    response.end("ok");
  }
}

require(protocol).createServer(handle).listen(Number(port), "127.0.0.1");
