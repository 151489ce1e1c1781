package dev.quorumlog.records;

import static dev.quorumlog.records.InvalidBatchException.invalid;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Walks through records one at a time, and checks that each is as long as it says. */
final class RecordScanner {
  private static final int NULL_LENGTH = -1;

  private final RecordInput input;
  private int statedLength;
  private int start;
  private long timestampDelta;
  private int offsetDelta;
  private boolean hasKey;

  RecordScanner(RecordInput input) {
    this.input = input;
  }

  /** Passes over a record without allocating, and notes its deltas and whether it has a key. */
  void skipRecord() throws InvalidBatchException {
    readStart();
    hasKey = skipNullable();
    skipNullable();
    for (int left = readHeaderCount(); left > 0; left--) {
      input.skip(readHeaderKeyLength());
      skipNullable();
    }
    checkEnd();
  }

  LogRecord readRecord(BatchHeader batch) throws InvalidBatchException {
    readStart();
    ByteString key = readNullable();
    ByteString value = readNullable();
    List<Header> headers = readHeaders();
    checkEnd();
    long timestamp =
        batch.hasLogAppendTime() ? batch.maxTimestamp() : batch.baseTimestamp() + timestampDelta;
    return new LogRecord(batch.baseOffset() + offsetDelta, timestamp, key, value, headers);
  }

  long timestampDelta() {
    return timestampDelta;
  }

  int offsetDelta() {
    return offsetDelta;
  }

  /** The record's size, without the number that states it. */
  int length() {
    return statedLength;
  }

  boolean hasKey() {
    return hasKey;
  }

  private void readStart() throws InvalidBatchException {
    statedLength = input.readVarint();
    start = input.position();
    input.readByte(); // The format gives a record's attributes no meaning yet.
    timestampDelta = input.readVarlong();
    offsetDelta = input.readVarint();
  }

  private void checkEnd() throws InvalidBatchException {
    int actual = input.position() - start;
    if (actual != statedLength) {
      throw invalid("a record states a length of " + statedLength + " bytes, but has " + actual);
    }
  }

  private List<Header> readHeaders() throws InvalidBatchException {
    int count = readHeaderCount();
    if (count == 0) {
      return List.of();
    }
    List<Header> headers = new ArrayList<>();
    for (int index = 0; index < count; index++) {
      String key = input.slice(readHeaderKeyLength()).toStringUtf8();
      headers.add(new Header(key, readNullable()));
    }
    return Collections.unmodifiableList(headers);
  }

  private boolean skipNullable() throws InvalidBatchException {
    int length = readLength();
    if (length == NULL_LENGTH) {
      return false;
    }
    input.skip(length);
    return true;
  }

  private @Nullable ByteString readNullable() throws InvalidBatchException {
    int length = readLength();
    return length == NULL_LENGTH ? null : input.slice(length);
  }

  private int readLength() throws InvalidBatchException {
    int length = input.readVarint();
    if (length < NULL_LENGTH) {
      throw invalid("a record has a field of length " + length);
    }
    return length;
  }

  private int readHeaderKeyLength() throws InvalidBatchException {
    int length = readLength();
    if (length == NULL_LENGTH) {
      throw invalid("a record has a header with a null key");
    }
    return length;
  }

  private int readHeaderCount() throws InvalidBatchException {
    int count = input.readVarint();
    if (count < 0) {
      throw invalid("a record states a count of " + count + " headers");
    }
    return count;
  }
}
