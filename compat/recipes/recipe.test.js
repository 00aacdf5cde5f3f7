const assert = require("node:assert");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { createInterface } = require("node:readline");
const { test } = require("node:test");
const { Kafka } = require("kafkajs");

async function startOttla(t) {
  const flags = ["--json", "--ephemeral", "--listen=localhost:0", "--exit-with-parent"];
  const broker = spawn("ottla", ["serve", ...flags], { stdio: ["pipe", "pipe", "inherit"] });
  t.after(() => broker.kill());
  const [line] = await once(createInterface(broker.stdout), "line");
  return JSON.parse(line).bootstrap_servers.split(",");
}

test("an order is stored", async (t) => {
  const producer = new Kafka({ brokers: await startOttla(t) }).producer();
  await producer.connect();
  const [stored] = await producer.send({ topic: "orders", messages: [{ value: "tea" }] });
  await producer.disconnect();
  assert.equal(stored.baseOffset, "0");
});
