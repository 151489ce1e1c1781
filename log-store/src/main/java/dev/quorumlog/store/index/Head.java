package dev.quorumlog.store.index;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.StoreReader;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * What the index holds of an entry: all but a large payload, and where that is. Its first byte is
 * the entry's kind. With no known {@link Place} fixed fields follow, as in format 2, and with one
 * they are varints, since a journal holds each head twice.
 *
 * @param entry the entry with its whole payload if that is inline, or else with the start of it
 * @param segment the segment that holds the payload, or {@link #INLINE}
 * @param write the number of the write that stored the entry
 */
public record Head(Entry entry, int payloadBytes, long segment, long write, Place place) {
  /** Stands for the index itself where a segment is expected. Writes are numbered from one. */
  public static final long INLINE = 0;

  /** Up to this size, a second key would cost more than moving the payload with the index does. */
  private static final int MAX_INLINE_BYTES = 256;

  private static final int FIXED_BYTES = 1 + Integer.BYTES + 7 * Long.BYTES;
  private static final int MAX_PLACED_BYTES = 1 + Integer.BYTES + 9 * Varints.MAX_BYTES;
  private static final int PLACED = 0x40;
  private static final int SEALED = 0x20;
  private static final Entry.Kind[] KINDS = Entry.Kind.values();

  public static boolean fitsInline(Entry entry) {
    return entry.payload().size() <= MAX_INLINE_BYTES;
  }

  public static Head inline(Entry entry, long write) {
    return new Head(entry, entry.payload().size(), INLINE, write, Place.NONE);
  }

  public static Head of(Entry entry, long segment, long write, Place place) {
    return new Head(cut(entry), entry.payload().size(), segment, write, place);
  }

  public static Head decode(long index, byte[] value) {
    ByteBuffer in = ByteBuffer.wrap(value);
    int first = in.get();
    boolean isPlaced = (first & PLACED) != 0;
    long term = number(in, isPlaced);
    Position position =
        new Position(
            number(in, isPlaced), number(in, isPlaced), number(in, isPlaced), number(in, isPlaced));
    int payloadBytes = isPlaced ? (int) Varints.get(in) : in.getInt();
    long segment = number(in, isPlaced);
    long write = number(in, isPlaced);
    Place place =
        isPlaced ? new Place(Varints.get(in), in.getInt(), (first & SEALED) != 0) : Place.NONE;
    ByteString start = UnsafeByteOperations.unsafeWrap(value, in.position(), in.remaining());
    Entry entry = new Entry(index, term, KINDS[first & ~(PLACED | SEALED)], position, start);
    return new Head(entry, payloadBytes, segment, write, place);
  }

  @SuppressWarnings("EnumOrdinal") // Entry.Kind promises its order.
  public byte[] encode() {
    boolean isPlaced = place.isKnown();
    Position position = entry.position();
    ByteBuffer out =
        ByteBuffer.allocate((isPlaced ? MAX_PLACED_BYTES : FIXED_BYTES) + entry.payload().size());
    int flags = (isPlaced ? PLACED : 0) | (place.isSealed() ? SEALED : 0);
    out.put((byte) (entry.kind().ordinal() | flags));
    put(out, entry.term());
    put(out, position.endOffset());
    put(out, position.totalBytes());
    put(out, position.maxTimestamp());
    put(out, position.appendedAtMillis());
    if (isPlaced) {
      Varints.put(out, payloadBytes, segment, write, place.position()).putInt(place.checksum());
    } else {
      out.putInt(payloadBytes).putLong(segment).putLong(write);
    }
    entry.payload().copyTo(out);
    return isPlaced ? Arrays.copyOf(out.array(), out.position()) : out.array();
  }

  /** About what {@link #encode} gives. */
  public int encodedBytes() {
    return FIXED_BYTES + entry.payload().size();
  }

  public long index() {
    return entry.index();
  }

  public boolean isInline() {
    return segment == INLINE;
  }

  public PayloadKey payloadKey(long slot) {
    return new PayloadKey(segment, slot, entry.index(), write);
  }

  /** The head as {@link StoreReader} hands it out. */
  public Entry toReader() {
    return cut(entry);
  }

  public DamagedEntry asDamaged() {
    return new DamagedEntry(toReader(), payloadBytes);
  }

  private void put(ByteBuffer out, long number) {
    if (place.isKnown()) {
      Varints.put(out, number);
    } else {
      out.putLong(number);
    }
  }

  private static long number(ByteBuffer in, boolean isVarint) {
    return isVarint ? Varints.get(in) : in.getLong();
  }

  private static Entry cut(Entry entry) {
    return entry.payload().size() <= StoreReader.HEAD_BYTES
        ? entry
        : entry.withPayload(entry.payload().substring(0, StoreReader.HEAD_BYTES));
  }
}
