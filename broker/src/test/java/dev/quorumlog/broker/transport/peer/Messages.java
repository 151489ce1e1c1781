package dev.quorumlog.broker.transport.peer;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableSortedMap;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.internal.Call;
import dev.quorumlog.internal.Control;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.LogBase;
import dev.quorumlog.raft.Membership;
import dev.quorumlog.raft.Position;
import dev.quorumlog.raft.RaftMessage;
import dev.quorumlog.raft.TermHistory;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** Makes messages of every kind, with arbitrary values in every field. */
final class Messages {
  private final Random random;

  Messages(long seed) {
    random = new Random(seed);
  }

  /** An append of one batch of the given size, numbered by its index. */
  static PeerMessage append(long index, int sizeBytes) {
    ByteString payload = ByteString.copyFrom(new byte[sizeBytes]);
    Entry entry = new Entry(index, 1, Entry.Kind.RECORDS, Position.START, payload);
    ReplicaId replica = new ReplicaId(1, 1, 0);
    return new PeerMessage.ForReplica(
        new GroupId(2, 0), replica, replica, new RaftMessage.Append(1, 0, 0, List.of(entry), 0, 0));
  }

  List<PeerMessage> some(int count) {
    return Stream.generate(this::any).limit(count).toList();
  }

  private PeerMessage any() {
    if (random.nextInt(10) == 0) {
      Call call = Call.newBuilder().setId(number()).setRequest(bytes()).build();
      return new PeerMessage.ForNode(Control.newBuilder().setCall(call).build());
    }
    return new PeerMessage.ForReplica(
        new GroupId(number(), random.nextInt()), replica(), replica(), raft());
  }

  private RaftMessage raft() {
    long term = number();
    return switch (random.nextInt(9)) {
      case 0 -> new RaftMessage.VoteRequest(term, flag(), flag(), number(), number());
      case 1 -> new RaftMessage.Vote(term, flag(), flag());
      case 2 -> new RaftMessage.Append(term, number(), number(), entries(), number(), number());
      case 3 -> new RaftMessage.Accepted(term, number(), number(), number());
      case 4 ->
          new RaftMessage.Rejected(
              term, oneOf(RaftMessage.Need.values()), number(), number(), number());
      case 5 -> new RaftMessage.History(term, terms(), number());
      case 6 -> new RaftMessage.TakeOver(term);
      case 7 -> new RaftMessage.SnapshotPartStored(term, number(), random.nextInt());
      default ->
          new RaftMessage.SnapshotPart(
              term,
              number(),
              random.nextInt(),
              entries(),
              ImmutableSortedMap.of("", bytes(), "clé " + number(), bytes()),
              flag() ? null : new LogBase(number(), position(), 3, Membership.UNKNOWN, terms()));
    };
  }

  private List<Entry> entries() {
    return Stream.generate(
            () -> new Entry(number(), number(), oneOf(Entry.Kind.values()), position(), bytes()))
        .limit(random.nextInt(4))
        .toList();
  }

  private TermHistory terms() {
    return new TermHistory(ImmutableList.of(new TermHistory.Start(number(), number(), number())));
  }

  private Position position() {
    return new Position(number(), number(), number(), number());
  }

  private ReplicaId replica() {
    return new ReplicaId(random.nextInt(), number(), random.nextInt());
  }

  private ByteString bytes() {
    byte[] bytes = new byte[flag() ? random.nextInt(3) : random.nextInt(300)];
    random.nextBytes(bytes);
    return ByteString.copyFrom(bytes);
  }

  private <T> T oneOf(T[] values) {
    return values[random.nextInt(values.length)];
  }

  private boolean flag() {
    return random.nextBoolean();
  }

  private long number() {
    return random.nextLong();
  }
}
