// `work.js shares ROUNDS`, `sleep`, `lock`, `garbage` or `ready`, in any order.
"use strict";
const { Worker, isMainThread, workerData } = require("worker_threads");

let sink = 0;

function spin(n) {
  let h = 1;
  for (let i = 0; i < n; i++) h = (Math.imul(h, 31) + ((h >>> 3) ^ i)) | 0; // mark: spin
  return h;
}

function sixty(n) {
  return spin(6 * n);
}

function thirty(n) {
  return spin(3 * n);
}

function ten(n) {
  return spin(n);
}

function shares(rounds) {
  for (let i = 0, n = 1; i < rounds; i++) {
    n = (n * 75) % 65537;
    sink ^= sixty(n >> 1) ^ thirty(n >> 1) ^ ten(n >> 1);
  }
}

function nap(milliseconds) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds); // mark: nap
}

function acquire(lock) {
  while (Atomics.exchange(lock, 0, 1)) Atomics.wait(lock, 0, 1); // mark: acquire
  nap(150);
  Atomics.store(lock, 0, 0);
  Atomics.notify(lock, 0, 1);
}

function garbage() {
  const kept = new Array(200000);
  for (let i = 0; i < 4000000; i++) kept[i % kept.length] = { i };
}

if (isMainThread) {
  process.argv.forEach((word, i) => {
    if (word === "shares") shares(Number(process.argv[i + 1]));
    if (word === "sleep") nap(300);
    if (word === "garbage") garbage();
    if (word === "ready") console.log("ready");
    if (word === "lock") {
      const lock = new Int32Array(new SharedArrayBuffer(4));
      for (let k = 0; k < 3; k++) new Worker(__filename, { workerData: lock });
    }
  });
} else {
  acquire(workerData);
}

module.exports = sink;
