package dev.quorumlog.broker.contract.call;

import dev.quorumlog.records.Header;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.RecordHeader;

/** Gives a stored record the form that calls carry. */
public final class PlainRecords {
  private PlainRecords() {}

  public static PlainRecord of(LogRecord record) {
    var plain =
        PlainRecord.newBuilder().setOffset(record.offset()).setTimestamp(record.timestamp());
    if (record.key() != null) {
      plain.setKey(record.key());
    }
    if (record.value() != null) {
      plain.setValue(record.value());
    }
    for (Header header : record.headers()) {
      RecordHeader.Builder copy = plain.addHeadersBuilder().setKey(header.key());
      if (header.value() != null) {
        copy.setValue(header.value());
      }
    }
    return plain.build();
  }
}
