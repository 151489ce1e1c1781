"""Writes three records and reads them in a group, with nothing but generated gRPC stubs.

Usage: client.py HOST:PORT TOPIC GROUP, with the stubs on PYTHONPATH (see docs/reference/clients.md).
"""

import queue
import sys

import grpc
from quorumlog.v1 import groups_pb2, groups_pb2_grpc, log_pb2, log_pb2_grpc


def write(channel: grpc.Channel, topic: str, values: list[bytes]) -> None:
    """Any broker takes the call and passes it to the partition's leader."""
    records = [log_pb2.PlainRecord(key=b"greeting", value=value) for value in values]
    request = log_pb2.ProduceRequest(topic=topic, records=records)
    for result in log_pb2_grpc.LogStub(channel).Produce(request, timeout=30).results:
        if result.refusal.code:
            sys.exit(result.refusal.message)
        print(f"wrote partition {result.partition} offset {result.offset}")


def read(channel: grpc.Channel, topic: str, group: str, count: int) -> None:
    """The broker assigns partitions and heartbeats for as long as the stream is open."""
    Request = groups_pb2.SubscribeRequest
    requests: queue.Queue = queue.Queue()
    start = Request.Start(group=group, topics=[topic], auto_offset_reset="earliest")
    requests.put(Request(start=start))
    stream = groups_pb2_grpc.GroupsStub(channel).Subscribe(iter(requests.get, None))
    unconfirmed = 0
    try:
        for response in stream:
            if response.HasField("records") and count > 0:
                batch = response.records
                records = batch.records[:count]
                for record in records:
                    print(f"read {record.value.decode(errors='replace')}")
                count -= len(records)
                position = groups_pb2.CommittedOffset(
                    topic=batch.topic, partition=batch.partition, offset=records[-1].offset + 1
                )
                requests.put(Request(commit=Request.Commit(offsets=[position])))
                unconfirmed += 1
            elif response.HasField("committed"):
                for refusal in response.committed.results:
                    if refusal.code:
                        sys.exit(refusal.message)
                unconfirmed -= 1
                if count == 0 and unconfirmed == 0:
                    return
    finally:
        requests.put(None)
        stream.cancel()


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit("usage: client.py HOST:PORT TOPIC GROUP")
    address, topic, group = sys.argv[1:]
    with grpc.insecure_channel(address) as channel:
        try:
            write(channel, topic, [b"one", b"two", b"three"])
            read(channel, topic, group, 3)
        except grpc.RpcError as error:
            sys.exit(f"{error.code().name}: {error.details()}")


if __name__ == "__main__":
    main()
