package dev.quorumlog.broker.transport.http.console;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.transport.http.route.HttpError;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.PlainRecord;
import java.text.Normalizer;
import java.util.Locale;
import java.util.Set;

/**
 * One step of a search: a bounded read, of which only the matches are sent. The page asks for each
 * step, so it can show progress and stop, and the broker keeps nothing in between.
 */
final class RecordSearch {
  private static final int STEP_BYTES = 1 << 20;
  private static final int STEP_RECORDS = 20_000;
  private static final int MAX_MATCHES = 1000;

  private final String wanted;
  private final String within;

  /** An empty text matches every record, and an empty {@code within} means anywhere. */
  RecordSearch(String text, String within) {
    if (!Set.of("", "key", "value", "headers").contains(within)) {
      throw new HttpError(400, "A search is within key, value or headers.");
    }
    this.wanted = fold(text);
    this.within = within;
  }

  FetchRequest step(FetchRequest asked) {
    int records = asked.getMaxRecords() == 0 ? STEP_RECORDS : asked.getMaxRecords();
    return asked.toBuilder()
        .setMaxRecords(Math.min(records, wanted.isEmpty() ? MAX_MATCHES : STEP_RECORDS))
        .setMaxBytes(STEP_BYTES)
        .clearMaxWaitMs()
        .build();
  }

  FetchResponse matches(FetchResponse read) {
    FetchResponse.Builder found = read.toBuilder().clearRecords();
    for (PlainRecord record : read.getRecordsList()) {
      if (found.getRecordsCount() == MAX_MATCHES) {
        found.setNextOffset(record.getOffset()).clearLastEpoch();
        break;
      }
      if (wanted.isEmpty() || matches(record)) {
        found.addRecords(record);
      }
    }
    return found.build();
  }

  private boolean matches(PlainRecord record) {
    return (looksAt("key") && isIn(record.getKey()))
        || (looksAt("value") && isIn(record.getValue()))
        || (looksAt("headers")
            && record.getHeadersList().stream()
                .anyMatch(header -> isIn(header.getKeyBytes()) || isIn(header.getValue())));
  }

  private boolean looksAt(String part) {
    return within.isEmpty() || within.equals(part);
  }

  private boolean isIn(ByteString bytes) {
    return fold(bytes.toStringUtf8()).contains(wanted);
  }

  /** Neither case nor the way in which an accent is encoded matters. */
  static String fold(String text) {
    return Normalizer.normalize(text, Normalizer.Form.NFC).toLowerCase(Locale.ROOT);
  }
}
