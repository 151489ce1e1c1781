"""Uses kafka-python as an application would. Arguments: SCENARIO BOOTSTRAP TOPIC [GROUP]."""

import select
import sys

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType, NewPartitions, NewTopic


def tour(bootstrap, topic):
    admin = KafkaAdminClient(bootstrap_servers=bootstrap)
    admin.create_topics([NewTopic(topic, 2, 3, topic_configs={"segment.bytes": "1048576"})])
    for codec in (None, "gzip"):
        producer = KafkaProducer(
            bootstrap_servers=bootstrap, acks="all", retries=5, compression_type=codec
        )
        sent = [
            producer.send(topic, key=b"%d" % n, value=b"v" * 100, headers=[("h", b"x")])
            for n in range(50)
        ]
        for record in sent:
            record.get()
        producer.close()

    consumer = KafkaConsumer(
        topic, bootstrap_servers=bootstrap, group_id=topic, auto_offset_reset="earliest"
    )
    records = [next(consumer) for _ in range(100)]
    assert sorted(int(record.key) for record in records) == sorted(2 * list(range(50)))
    assert all(record.headers == [("h", b"x")] for record in records)
    consumer.commit()
    first = TopicPartition(topic, 0)
    assert consumer.offsets_for_times({first: 0})[first].offset == 0
    assert admin.describe_consumer_groups([topic])[0].state == "Stable"
    consumer.close()

    assert (topic, "consumer") in admin.list_consumer_groups()
    committed = admin.list_consumer_group_offsets(topic).values()
    assert sum(position.offset for position in committed) == 100
    described = admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
    assert ("segment.bytes", "1048576") in [entry[:2] for entry in described[0].resources[0][4]]
    admin.create_partitions({topic: NewPartitions(3)})
    admin.delete_topics([topic])
    print("toured")


def stream(bootstrap, topic):
    """Writes 0, 1, 2... until stdin ends, and prints how many were acknowledged."""
    producer = KafkaProducer(bootstrap_servers=bootstrap, acks="all", retries=1000)
    sent = []
    while not select.select([sys.stdin], [], [], 0.02)[0]:
        sent.append(producer.send(topic, b"%d" % len(sent)))
    for record in sent:
        record.get()
    print(len(sent))


def refused(bootstrap, topic):
    producer = KafkaProducer(bootstrap_servers=bootstrap, acks="all", retries=5)
    record = producer.send(topic, b"x")
    producer.flush()
    print(type(record.exception).__name__)


def follow(bootstrap, topic, group):
    """Reads in a group until stdin ends, and prints each record's partition and offset."""
    consumer = KafkaConsumer(
        topic,
        bootstrap_servers=bootstrap,
        group_id=group,
        auto_offset_reset="earliest",
        auto_commit_interval_ms=100,
        fetch_max_wait_ms=100,
        key_deserializer=bytes.decode,
    )
    while not select.select([sys.stdin], [], [], 0)[0]:
        for records in consumer.poll(100).values():
            for record in records:
                print(record.partition, record.offset)
    consumer.close()


{"tour": tour, "stream": stream, "refused": refused, "follow": follow}[sys.argv[1]](*sys.argv[2:])
