// express_shop.js PORT: a worker thread keeps the prices, under a lock in shared memory.
const { Worker, isMainThread, parentPort, workerData } = require("worker_threads");

const lock = isMainThread ? new Int32Array(new SharedArrayBuffer(4)) : workerData;
let checksum = 0;

function addUpSales(seconds) {
  for (const end = Date.now() + seconds * 1000; Date.now() < end; ) {
    for (let i = 0; i < 5000; i++) checksum = (checksum * 31 + i) | 0;
  }
}

function lookUpPrice() {
  Atomics.wait(lock, 0, 1);
  return "ok";
}

function reprice(seconds) {
  Atomics.store(lock, 0, 1);
  addUpSales(seconds);
  Atomics.store(lock, 0, 0);
  Atomics.notify(lock, 0);
}

if (isMainThread) {
  const app = require("express")();
  const worker = new Worker(__filename, { workerData: lock });

  app.get("/", (request, response) => response.send(lookUpPrice()));
  app.get("/report/:seconds", (request, response) => {
    addUpSales(Number(request.params.seconds));
    response.send("ok");
  });
  app.get("/reprice/:seconds", (request, response) => {
    response.send("ok");
    worker.postMessage(Number(request.params.seconds));
  });
  app.listen(Number(process.argv[2]), "127.0.0.1");
} else {
  parentPort.on("message", reprice);
}
