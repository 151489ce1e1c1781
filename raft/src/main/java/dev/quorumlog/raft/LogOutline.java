package dev.quorumlog.raft;

import com.google.common.collect.ImmutableList;
import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;

/**
 * What Raft knows of a log without reading it. It changes only with a term, a membership or the
 * base, and is stored whole each time.
 *
 * @param memberships those set after the base, oldest first
 */
public record LogOutline(LogBase base, TermHistory terms, ImmutableList<Change> memberships) {
  /** A membership, and the index and generation of the entry that set it. */
  public record Change(long index, int generation, Membership membership) {}

  /** The outline of a log with no entry after its base. */
  public static LogOutline of(LogBase base) {
    return new LogOutline(base, base.terms(), ImmutableList.of());
  }

  /** The membership in force once the log reaches an index. */
  public Change membershipAt(long index) {
    for (int i = memberships.size() - 1; i >= 0; i--) {
      if (memberships.get(i).index() <= index) {
        return memberships.get(i);
      }
    }
    return new Change(base.index(), base.generation(), base.membership());
  }

  LogOutline plus(Entry entry, long firstOffset) {
    TermHistory history = terms;
    if (terms.termAt(entry.index()) != entry.term()) {
      history = terms.plus(new TermHistory.Start(entry.term(), entry.index(), firstOffset));
    }
    if (entry.kind() != Entry.Kind.MEMBERSHIP) {
      return new LogOutline(base, history, memberships);
    }
    Change change =
        new Change(
            entry.index(), Terms.generationOf(entry.term()), Membership.decode(entry.payload()));
    return new LogOutline(
        base, history, ImmutableList.<Change>builder().addAll(memberships).add(change).build());
  }

  /** Without the entries after an index. */
  public LogOutline through(long index) {
    return new LogOutline(base, terms.through(index), membershipsBetween(base.index(), index));
  }

  /** With its base moved up to an index. */
  public LogOutline rebased(long index, Position position) {
    Change current = membershipAt(index);
    TermHistory kept = terms.trimmedBefore(index);
    LogBase moved =
        new LogBase(
            index, position, current.generation(), current.membership(), kept.through(index));
    return new LogOutline(moved, kept, membershipsBetween(index, Long.MAX_VALUE));
  }

  private ImmutableList<Change> membershipsBetween(long after, long through) {
    return memberships.stream()
        .filter(change -> change.index() > after && change.index() <= through)
        .collect(ImmutableList.toImmutableList());
  }

  /** The form that is stored. */
  public ByteString encode() {
    ByteString out = framed(base.encode()).concat(framed(terms.encode()));
    for (Change change : memberships) {
      ByteBuffer head = ByteBuffer.allocate(Long.BYTES + Integer.BYTES);
      head.putLong(change.index()).putInt(change.generation());
      out = out.concat(ByteString.copyFrom(head.array()));
      out = out.concat(framed(change.membership().encode()));
    }
    return out;
  }

  /** The reverse of {@link #encode}. */
  public static LogOutline decode(ByteString bytes) {
    ByteBuffer in = bytes.asReadOnlyByteBuffer();
    LogBase base = LogBase.decode(unframe(in));
    TermHistory terms = TermHistory.decode(unframe(in));
    ImmutableList.Builder<Change> memberships = ImmutableList.builder();
    while (in.hasRemaining()) {
      memberships.add(new Change(in.getLong(), in.getInt(), Membership.decode(unframe(in))));
    }
    return new LogOutline(base, terms, memberships.build());
  }

  private static ByteString framed(ByteString bytes) {
    byte[] size = ByteBuffer.allocate(Integer.BYTES).putInt(bytes.size()).array();
    return ByteString.copyFrom(size).concat(bytes);
  }

  private static ByteString unframe(ByteBuffer in) {
    return ByteString.copyFrom(in, in.getInt());
  }
}
