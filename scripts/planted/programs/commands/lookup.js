// Looks up four names that do not exist, and notes how long that took.
const dns = require("dns").promises;
const fs = require("fs");

async function main() {
  const start = performance.now();
  for (const name of ["db", "cache", "queue", "mail"]) {
    await dns.lookup(`uncached-${name}.test.`, 4).catch((error) => {
      if (error.code !== "ENOTFOUND") throw error;
    });
  }
  fs.writeFileSync("clock", `${(performance.now() - start) / 1000}`);
}

main();
