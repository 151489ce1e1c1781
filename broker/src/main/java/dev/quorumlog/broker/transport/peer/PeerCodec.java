package dev.quorumlog.broker.transport.peer;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableSortedMap;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.internal.Control;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.LogBase;
import dev.quorumlog.raft.Position;
import dev.quorumlog.raft.RaftMessage;
import dev.quorumlog.raft.TermHistory;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.nio.BufferUnderflowException;
import java.util.ArrayList;
import java.util.List;

/** Turns the messages between two nodes into bytes and back. Pure. */
public final class PeerCodec {
  // These numbers are sent: never reuse one.
  private static final byte CONTROL = 0;
  private static final byte REPLICA = 1;

  private static final byte VOTE_REQUEST = 0;
  private static final byte VOTE = 1;
  private static final byte APPEND = 2;
  private static final byte ACCEPTED = 3;
  private static final byte REJECTED = 4;
  private static final byte HISTORY = 5;
  private static final byte TAKE_OVER = 6;
  private static final byte SNAPSHOT_PART = 7;
  private static final byte SNAPSHOT_PART_STORED = 8;

  /** Added to the kind of a damaged entry, which is sent only from replicated format 2 on. */
  private static final int DAMAGED = 64;

  private static final ImmutableList<Entry.Kind> KINDS = ImmutableList.copyOf(Entry.Kind.values());
  private static final ImmutableList<RaftMessage.Need> NEEDS =
      ImmutableList.copyOf(RaftMessage.Need.values());

  private PeerCodec() {}

  /**
   * The reverse of {@link #put}. Record batches are views of {@code frame}, which the caller must
   * not change again.
   *
   * @throws IllegalArgumentException if the frame is malformed or of another format
   */
  public static List<PeerMessage> decode(byte[] frame) {
    try {
      FrameReader in = new FrameReader(frame);
      List<PeerMessage> messages = new ArrayList<>();
      while (in.hasFields()) {
        messages.add(getMessage(in));
      }
      checkArgument(!in.hasRuns(), "it has bytes after its last message");
      return messages;
    } catch (BufferUnderflowException
        | IndexOutOfBoundsException
        | NegativeArraySizeException
        | InvalidProtocolBufferException e) {
      throw new IllegalArgumentException("it is cut short or garbled", e);
    }
  }

  static void put(Frame out, PeerMessage message) {
    if (message instanceof PeerMessage.ForReplica replica) {
      out.putByte(REPLICA).putLong(replica.group().topic()).putInt(replica.group().partition());
      putReplica(out, replica.from());
      putReplica(out, replica.to());
      putRaft(out, replica.message());
    } else {
      out.putByte(CONTROL).putBytes(((PeerMessage.ForNode) message).control().toByteString());
    }
  }

  private static PeerMessage getMessage(FrameReader in) throws InvalidProtocolBufferException {
    byte type = in.getByte();
    return switch (type) {
      case CONTROL -> new PeerMessage.ForNode(Control.parseFrom(in.getSlice()));
      case REPLICA ->
          new PeerMessage.ForReplica(
              new GroupId(in.getLong(), in.getInt()), getReplica(in), getReplica(in), getRaft(in));
      default -> throw new IllegalArgumentException("it has a message of unknown type " + type);
    };
  }

  private static void putReplica(Frame out, ReplicaId replica) {
    out.putInt(replica.broker()).putLong(replica.incarnation()).putInt(replica.assignmentEpoch());
  }

  private static ReplicaId getReplica(FrameReader in) {
    return new ReplicaId(in.getInt(), in.getLong(), in.getInt());
  }

  private static void putRaft(Frame out, RaftMessage message) {
    out.putLong(message.term());
    if (message instanceof RaftMessage.Append append) {
      out.putByte(APPEND).putLong(append.previousIndex()).putLong(append.previousTerm());
      putEntries(out, append.entries());
      out.putLong(append.commitIndex()).putLong(append.round());
    } else if (message instanceof RaftMessage.Accepted accepted) {
      out.putByte(ACCEPTED).putLong(accepted.matchIndex());
      out.putLong(accepted.storedCommitIndex()).putLong(accepted.round());
    } else if (message instanceof RaftMessage.VoteRequest request) {
      out.putByte(VOTE_REQUEST).putBoolean(request.trial()).putBoolean(request.handover());
      out.putLong(request.lastIndex()).putLong(request.lastTerm());
    } else if (message instanceof RaftMessage.Vote vote) {
      out.putByte(VOTE).putBoolean(vote.trial()).putBoolean(vote.granted());
    } else if (message instanceof RaftMessage.Rejected rejected) {
      out.putByte(REJECTED).putByte(rejected.need().ordinal()).putLong(rejected.previousIndex());
      out.putLong(rejected.hintIndex()).putLong(rejected.hintTerm());
    } else if (message instanceof RaftMessage.History history) {
      out.putByte(HISTORY).putBytes(history.terms().encode()).putLong(history.lastIndex());
    } else if (message instanceof RaftMessage.TakeOver) {
      out.putByte(TAKE_OVER);
    } else if (message instanceof RaftMessage.SnapshotPart part) {
      putSnapshotPart(out.putByte(SNAPSHOT_PART), part);
    } else if (message instanceof RaftMessage.SnapshotPartStored stored) {
      out.putByte(SNAPSHOT_PART_STORED).putLong(stored.transferId()).putInt(stored.sequence());
    } else {
      throw new AssertionError("no encoding for " + message.getClass());
    }
  }

  private static RaftMessage getRaft(FrameReader in) {
    long term = in.getLong();
    byte type = in.getByte();
    return switch (type) {
      case APPEND ->
          new RaftMessage.Append(
              term, in.getLong(), in.getLong(), getEntries(in), in.getLong(), in.getLong());
      case ACCEPTED -> new RaftMessage.Accepted(term, in.getLong(), in.getLong(), in.getLong());
      case VOTE_REQUEST ->
          new RaftMessage.VoteRequest(
              term, in.getBoolean(), in.getBoolean(), in.getLong(), in.getLong());
      case VOTE -> new RaftMessage.Vote(term, in.getBoolean(), in.getBoolean());
      case REJECTED ->
          new RaftMessage.Rejected(
              term, NEEDS.get(in.getByte()), in.getLong(), in.getLong(), in.getLong());
      case HISTORY ->
          new RaftMessage.History(term, TermHistory.decode(in.getSlice()), in.getLong());
      case TAKE_OVER -> new RaftMessage.TakeOver(term);
      case SNAPSHOT_PART -> getSnapshotPart(in, term);
      case SNAPSHOT_PART_STORED ->
          new RaftMessage.SnapshotPartStored(term, in.getLong(), in.getInt());
      default ->
          throw new IllegalArgumentException("it has a Raft message of unknown type " + type);
    };
  }

  private static void putSnapshotPart(Frame out, RaftMessage.SnapshotPart part) {
    out.putLong(part.transferId()).putInt(part.sequence());
    putEntries(out, part.entries());
    out.putInt(part.rows().size());
    part.rows().forEach((key, value) -> out.putBytes(ByteString.copyFromUtf8(key)).putBytes(value));
    LogBase base = part.base();
    out.putBoolean(base != null);
    if (base != null) {
      out.putBytes(base.encode());
    }
  }

  private static RaftMessage getSnapshotPart(FrameReader in, long term) {
    long transferId = in.getLong();
    int sequence = in.getInt();
    List<Entry> entries = getEntries(in);
    ImmutableSortedMap.Builder<String, ByteString> rows = ImmutableSortedMap.naturalOrder();
    for (int left = in.getCount(); left > 0; left--) {
      rows.put(in.getSlice().toStringUtf8(), in.getCopy());
    }
    LogBase base = in.getBoolean() ? LogBase.decode(in.getSlice()) : null;
    return new RaftMessage.SnapshotPart(
        term, transferId, sequence, entries, rows.buildOrThrow(), base);
  }

  private static void putEntries(Frame out, List<Entry> entries) {
    out.putInt(entries.size());
    for (Entry entry : entries) {
      Position position = entry.position();
      out.putLong(entry.index())
          .putLong(entry.term())
          .putByte(entry.kind().ordinal() + (entry.isDamaged() ? DAMAGED : 0));
      out.putLong(position.endOffset()).putLong(position.totalBytes());
      out.putLong(position.maxTimestamp()).putLong(position.appendedAtMillis());
      out.putBytes(entry.payload());
      if (entry.isDamaged()) {
        out.putInt(entry.missingBytes());
      }
    }
  }

  private static List<Entry> getEntries(FrameReader in) {
    int count = in.getCount();
    List<Entry> entries = new ArrayList<>(count);
    for (int i = 0; i < count; i++) {
      long index = in.getLong();
      long term = in.getLong();
      int flaggedKind = in.getByte();
      Entry.Kind kind = KINDS.get(flaggedKind & ~DAMAGED);
      Position position = new Position(in.getLong(), in.getLong(), in.getLong(), in.getLong());
      ByteString payload = kind == Entry.Kind.RECORDS ? in.getSlice() : in.getCopy();
      int missingBytes = (flaggedKind & DAMAGED) == 0 ? 0 : in.getInt();
      entries.add(new Entry(index, term, kind, position, payload, missingBytes));
    }
    return entries;
  }
}
