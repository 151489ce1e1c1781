// Copies a topic in transactions with KafkaJS. Arguments: BOOTSTRAP INPUT OUTPUT.
const { Kafka, Partitioners, logLevel } = require('kafkajs');

const [bootstrap, input, output] = process.argv.slice(2);
const kafka = new Kafka({
  brokers: bootstrap.split(','),
  logLevel: logLevel.ERROR,
  retry: { retries: 30, maxRetryTime: 500 },
});

// KafkaJS cannot go on with a transaction whose broker has died, so it asks to be started again.
function startAgain(error) {
  console.error(error);
  process.exit(0);
}

async function copy() {
  const producer = kafka.producer({
    transactionalId: output,
    idempotent: true,
    maxInFlightRequests: 1,
    createPartitioner: Partitioners.DefaultPartitioner,
  });
  // This ends the last process's transaction, so it comes before the offsets are read.
  await producer.connect();

  const consumer = kafka.consumer({ groupId: output, sessionTimeout: 6000, maxWaitTimeInMs: 100 });
  // KafkaJS does not ask for stable offsets, so only a new producer makes them safe to read again.
  consumer.on(consumer.events.GROUP_JOIN, () => consumer.on(consumer.events.GROUP_JOIN, startAgain));
  await consumer.subscribe({ topic: input, fromBeginning: true });
  const copyBatch = async (batch) => {
    const transaction = await producer.transaction();
    await transaction.send({ topic: output, messages: batch.messages.map(({ key, value }) => ({ key, value })) });
    const partitions = [{ partition: batch.partition, offset: `${Number(batch.lastOffset()) + 1}` }];
    await transaction.sendOffsets({ consumerGroupId: output, topics: [{ topic: input, partitions }] });
    await transaction.commit();
  };
  await consumer.run({ autoCommit: false, eachBatch: ({ batch }) => copyBatch(batch).catch(startAgain) });
}

copy().catch(startAgain);
