"""Copies a topic in transactions with confluent-kafka. Arguments: BOOTSTRAP INPUT OUTPUT."""

import itertools
import sys

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer

bootstrap, source, target = sys.argv[1:]
# Without a connection that closes, librdkafka 2.14 may wait for ever for a group coordinator that
# has left the metadata: https://github.com/confluentinc/librdkafka/issues/5511
producer = Producer(
    {"bootstrap.servers": bootstrap, "transactional.id": target, "connections.max.idle.ms": 2000}
)
consumer = Consumer(
    {
        "bootstrap.servers": bootstrap,
        "group.id": target,
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
        "session.timeout.ms": 6000,
    }
)


def retry(call, *arguments):
    while True:
        try:
            return call(*arguments)
        except KafkaException as raised:
            if not raised.args[0].retriable():
                raise


def abort_and_rewind():
    retry(producer.abort_transaction)
    for position in consumer.committed(consumer.assignment()):
        if position.offset < 0:
            position.offset = OFFSET_BEGINNING
        consumer.seek(position)


retry(producer.init_transactions)
consumer.subscribe([source])
for number in itertools.count():
    messages = [message for message in consumer.consume(500, 0.1) if not message.error()]
    if not messages:
        continue
    producer.begin_transaction()
    try:
        for message in messages:
            producer.produce(target, message.value(), message.key())
        positions = consumer.position(consumer.assignment())
        retry(producer.send_offsets_to_transaction, positions, consumer.consumer_group_metadata())
        if number % 10 == 9:
            producer.flush()
            abort_and_rewind()
        else:
            retry(producer.commit_transaction)
    except KafkaException as raised:
        if not raised.args[0].txn_requires_abort():
            raise
        abort_and_rewind()
