// Notes the CPU time of its hot function, and its own.
const fs = require("fs");

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

function parseModules(hash) {
  for (const end = Date.now() + 350; Date.now() < end; ) {
    for (let i = 0; i < 50000; i++) hash ^= hash << 3 ^ i;
  }
  return hash;
}

function minifyNames(hash) {
  for (const end = Date.now() + 1000; Date.now() < end; ) {
    for (let i = 0; i < 50000; i++) hash = (hash * 31 + i) | 0;
  }
  return hash;
}

const parsed = parseModules(1);
const start = cpuSeconds();
fs.writeSync(1, `${minifyNames(parsed)}\n`);
fs.writeFileSync("clock", `${cpuSeconds() - start} ${cpuSeconds()}`);
