// Uses KafkaJS as an application would. Arguments: SCENARIO BOOTSTRAP TOPIC [GROUP].
const assert = require('node:assert/strict');
const { setTimeout: sleep } = require('node:timers/promises');
const { CompressionTypes, Kafka, Partitioners, logLevel } = require('kafkajs');

const [scenario, bootstrap, topic, groupId] = process.argv.slice(2);
const kafka = new Kafka({ brokers: bootstrap.split(','), logLevel: logLevel.ERROR });

async function connectProducer() {
  const producer = kafka.producer({
    idempotent: true,
    createPartitioner: Partitioners.DefaultPartitioner,
    retry: { retries: 100, maxRetryTime: 500 },
  });
  await producer.connect();
  return producer;
}

async function tour() {
  const admin = kafka.admin();
  await admin.connect();
  await admin.createTopics({ topics: [{ topic, numPartitions: 2, replicationFactor: 3 }] });
  const producer = await connectProducer();
  const messages = Array.from({ length: 50 }, (_, n) => ({ key: `${n}`, value: 'v', headers: { h: 'x' } }));
  await producer.send({ topic, messages });
  await producer.send({ topic, messages, compression: CompressionTypes.GZIP });

  const consumer = kafka.consumer({ groupId: topic, maxWaitTimeInMs: 100 });
  await consumer.subscribe({ topic, fromBeginning: true });
  const read = [];
  await consumer.run({ eachMessage: async ({ message }) => read.push(message) });
  while (read.length < 100) {
    await sleep(50);
  }
  assert.equal(new Set(read.map((message) => `${message.key}`)).size, 50);
  assert.ok(read.every((message) => `${message.headers.h}` === 'x'));
  assert.equal((await consumer.describeGroup()).state, 'Stable');
  await consumer.disconnect();

  const [{ partitions }] = await admin.fetchOffsets({ groupId: topic, topics: [topic] });
  assert.equal(partitions.reduce((sum, { offset }) => sum + Number(offset), 0), 100);
  const { groups } = await admin.listGroups();
  assert.equal(groups.filter(({ groupId }) => groupId === topic).length, 1);
  const transactional = kafka.producer({ transactionalId: topic });
  await transactional.connect();
  for (const end of ['abort', 'commit']) {
    const transaction = await transactional.transaction();
    await transaction.send({ topic, messages: [{ value: 'in a transaction' }] });
    await transaction[end]();
  }
  await transactional.disconnect();
  await admin.deleteGroups([topic]);
  await admin.deleteTopics({ topics: [topic] });
  console.log('toured');
}

// Writes 0, 1, 2... until stdin ends, and prints how many were acknowledged.
async function stream() {
  let ended = false;
  process.stdin.on('end', () => (ended = true)).resume();
  const producer = await connectProducer();
  let count = 0;
  while (!ended) {
    await producer.send({ topic, messages: [{ value: `${count++}` }] });
    await sleep(10);
  }
  console.log(count);
}

// Reads in a group until stdin ends, and prints each record's partition and offset.
async function follow() {
  const consumer = kafka.consumer({ groupId, maxWaitTimeInMs: 100 });
  await consumer.subscribe({ topic, fromBeginning: true });
  await consumer.run({
    // Without a threshold, KafkaJS commits offsets that hold no record only along with a later record.
    autoCommitThreshold: 1,
    eachMessage: async ({ partition, message }) => console.log(`${partition} ${message.offset}`),
  });
  await new Promise((resolve) => process.stdin.on('end', resolve).resume());
  await consumer.disconnect();
}

({ tour, stream, follow })[scenario]().then(() => process.exit(0));
