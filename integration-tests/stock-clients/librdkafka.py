"""Uses confluent-kafka as an application would. Arguments: SCENARIO BOOTSTRAP TOPIC [GROUP]."""

import select
import sys
import time

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka import libversion
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic

RECENT = libversion()[1] >= 0x02030000


def next_message(consumer):
    while True:
        message = consumer.poll(1)
        if message is not None:
            return message


def tour(settings, topic):
    admin = AdminClient(settings)
    admin.create_topics([NewTopic(topic, 2, 3, config={"retention.ms": "-1"})])[topic].result()
    for codec in ("none", "gzip", "snappy", "lz4", "zstd"):
        producer = Producer({**settings, "compression.type": codec, "enable.idempotence": True})
        for n in range(20):
            producer.produce(topic, key=b"%d" % n, value=b"v" * 100, headers={"codec": codec})
        assert producer.flush() == 0

    consumer = Consumer(
        {
            **settings,
            "group.id": topic,
            "auto.offset.reset": "earliest",
            "partition.assignment.strategy": "cooperative-sticky",
        }
    )
    consumer.subscribe([topic])
    messages = [next_message(consumer) for _ in range(100)]
    assert not [message.error() for message in messages if message.error()]
    assert len({(message.key(), message.headers()[0]) for message in messages}) == 100
    consumer.commit(asynchronous=False)
    committed = consumer.committed([TopicPartition(topic, 0), TopicPartition(topic, 1)])
    assert sum(position.offset for position in committed) == 100
    assert [group.id for group in admin.list_groups(timeout=60)].count(topic) == 1
    consumer.close()

    resource = ConfigResource("topic", topic)
    assert admin.describe_configs([resource])[resource].result()["retention.ms"].value == "-1"
    transact(settings, topic)
    admin.delete_topics([topic])[topic].result()
    print("toured")


def transact(settings, topic):
    producer = Producer({**settings, "transactional.id": topic})
    producer.init_transactions(60)
    for end in (producer.abort_transaction, producer.commit_transaction):
        producer.begin_transaction()
        producer.produce(topic, b"in a transaction")
        assert producer.flush(60) == 0
        end(60)


def stream(settings, topic):
    """Writes 0, 1, 2... until stdin ends, and prints how many were acknowledged."""
    producer = Producer({**settings, "enable.idempotence": RECENT})
    errors = []
    while not select.select([sys.stdin], [], [], 0.005)[0]:
        errors.append("unanswered")
        number = len(errors) - 1
        producer.produce(
            topic, b"%d" % number, on_delivery=lambda error, _, n=number: errors.__setitem__(n, error)
        )
        producer.poll(0)
    producer.flush()
    assert not any(errors), [error for error in errors if error][0]
    print(len(errors))


def outlive(settings, topic):
    """Writes with one idempotent producer to a topic, and to the next of that name."""
    admin = AdminClient(settings)
    producer = Producer({**settings, "enable.idempotence": True, "batch.num.messages": 5})
    for _ in range(2):
        admin.create_topics([NewTopic(topic, 1, 3)])[topic].result()
        reports = []
        for n in range(20):
            producer.produce(
                topic, b"%d" % n, on_delivery=lambda error, sent: reports.append(error or sent.offset())
            )
        assert producer.flush(60) == 0
        assert reports == list(range(20)), reports
        admin.delete_topics([topic])[topic].result()
    print("outlived")


def commit(settings, topic):
    """Reads partition 0 in a group until stdin ends, and prints the last acknowledged commit."""
    consumer = Consumer(
        {**settings, "group.id": topic, "auto.offset.reset": "earliest", "enable.auto.commit": False}
    )
    consumer.subscribe([topic])
    read = committed = 0
    while not select.select([sys.stdin], [], [], 0)[0]:
        messages = [message for message in consumer.consume(100, 0.2) if not message.error()]
        for message in messages:
            assert committed <= message.offset() <= read, (committed, message.offset(), read)
            read = message.offset() + 1
        if not messages:
            continue
        try:
            consumer.commit(offsets=[TopicPartition(topic, 0, read)], asynchronous=False)
            committed = read
            stored = consumer.committed([TopicPartition(topic, 0)], 5)[0]
        except KafkaException:
            continue
        assert stored.error or stored.offset == committed, (stored, committed)
    consumer.close()
    print(committed)


def follow(settings, topic, group):
    """Reads in a group until stdin ends, and prints each record's partition and offset."""
    consumer = Consumer(
        {
            **settings,
            "group.id": group,
            "auto.offset.reset": "earliest",
            "auto.commit.interval.ms": 100,
            "fetch.wait.max.ms": 100,
        }
    )
    consumer.subscribe([topic])
    while not select.select([sys.stdin], [], [], 0)[0]:
        for message in consumer.consume(100, 0.1):
            assert not message.error(), message.error()
            print(message.partition(), message.offset())
    consumer.close()


def own(settings, topic, group, protocol):
    """Reads in a group until stdin ends, and prints when it gets and gives up each partition."""

    def note(event):
        def callback(_, partitions):
            for partition in partitions:
                print(event, partition.partition, time.time_ns() // 1000)

        return callback

    consumer = Consumer(
        {**settings, "group.id": group, "group.protocol": protocol, "auto.offset.reset": "earliest"}
    )
    consumer.subscribe([topic], on_assign=note("got"), on_revoke=note("gave"), on_lost=note("lost"))
    while not select.select([sys.stdin], [], [], 0)[0]:
        for message in consumer.consume(100, 0.1):
            if message.error():
                assert not message.error().fatal(), message.error()
            else:
                print("read", message.partition(), message.value().decode())
    consumer.close()


def crowd(settings, topic, count):
    """Starts many members at once, and prints the offsets that they read until each has read one."""
    consumers = [
        Consumer(
            {
                **settings,
                "group.id": topic,
                "group.protocol": "consumer",
                "auto.offset.reset": "error",
                "enable.auto.commit": False,
            }
        )
        for _ in range(int(count))
    ]
    for consumer in consumers:
        consumer.subscribe([topic])
    offsets = set()
    readers = set()
    while len(readers) < len(consumers):
        for index, consumer in enumerate(consumers):
            for message in consumer.consume(100, 0):
                assert not message.error(), message.error()
                offsets.add(message.offset())
                readers.add(index)
        time.sleep(0.05)
    for consumer in consumers:
        consumer.close()
    print(sorted(offsets))


scenario, bootstrap, *arguments = sys.argv[1:]
scenarios = {"tour": tour, "stream": stream, "commit": commit, "outlive": outlive, "follow": follow}
scenarios.update(own=own, crowd=crowd)
scenarios[scenario]({"bootstrap.servers": bootstrap}, *arguments)
