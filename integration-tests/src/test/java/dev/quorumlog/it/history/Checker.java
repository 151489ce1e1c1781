package dev.quorumlog.it.history;

import dev.quorumlog.it.history.Anomaly.Kind;
import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.Event.Read;
import dev.quorumlog.it.history.Event.Stored;
import dev.quorumlog.it.history.Event.Write;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/**
 * Finds the anomalies in a history. It assumes that there was no unclean election. Records that
 * {@link Cleaning} says were rightly removed get the same checks as those that are still there.
 */
public final class Checker {
  private record Place(Partition partition, long offset) {}

  private record Client(String name, Partition partition) {}

  private final Map<String, Write> writes = new LinkedHashMap<>();
  private final Map<String, Stored> stored = new HashMap<>();
  private final Map<Place, String> values = new HashMap<>();
  private final List<Anomaly> found = new ArrayList<>();
  private final Map<Partition, Cleaning> cleanings = new HashMap<>();

  private final Set<String> inTransactions = new HashSet<>();

  /** Here markers and aborted records take offsets that no reader is shown. */
  private final Set<Partition> transactional = new HashSet<>();

  private Checker() {}

  public static List<Anomaly> check(History history) {
    var checker = new Checker();
    history.all(Write.class).forEach(write -> checker.writes.put(write.value(), write));
    for (Event.Transaction transaction : history.all(Event.Transaction.class)) {
      for (Write write : transaction.writes()) {
        checker.inTransactions.add(write.value());
        checker.transactional.add(write.partition());
      }
    }
    List<Stored> records = new ArrayList<>(history.all(Stored.class));
    for (Event.Cleaned policy : history.all(Event.Cleaned.class)) {
      var cleaning = new Cleaning(policy, history);
      checker.cleanings.put(policy.partition(), cleaning);
      records.addAll(cleaning.removed());
    }
    checker.checkLogs(records);
    checker.checkAcknowledgements();
    checker.checkReads(history.all(Read.class));
    checker.found.addAll(CommitChecker.check(history));
    checker.found.addAll(TransactionChecker.check(history, checker.stored.keySet()));
    return checker.found;
  }

  private void checkLogs(List<Stored> records) {
    var ends = new HashMap<Partition, Long>();
    var latest = new HashMap<Client, Write>();
    for (Stored record : records.stream().sorted(Comparator.comparing(Stored::offset)).toList()) {
      long expected = ends.getOrDefault(record.partition(), 0L);
      Cleaning cleaning = cleanings.get(record.partition());
      while (expected < record.offset() && cleaning != null && cleaning.explainsGap(expected)) {
        expected++;
      }
      if (record.offset() > expected && !transactional.contains(record.partition())) {
        report(Kind.GAP, "nothing at " + expected + " before " + record);
      }
      ends.put(record.partition(), record.offset() + 1);
      claim(record.partition(), record.offset(), record.value(), record);
      Write write = checkOrigin(record.value(), record);
      Stored first = stored.putIfAbsent(record.value(), record);
      // Only acks=all producers are idempotent, so the others' retries may be stored twice.
      if (first != null && (write == null || write.durable())) {
        report(Kind.DOUBLED, first + " and " + record);
      } else if (write != null && write.isPromised()) {
        // A write whose outcome is unknown may land at any later time, so it has no order.
        Write before = latest.put(new Client(write.producer(), record.partition()), write);
        if (before != null && before.sequence() > write.sequence()) {
          report(Kind.REORDERED, before + " lies before " + write);
        }
      }
    }
  }

  private void checkAcknowledgements() {
    for (Write write : writes.values()) {
      if (write.isPromised()) {
        Kind ifGone = inTransactions.contains(write.value()) ? Kind.LOST_COMMIT : Kind.LOST;
        checkKept(write.partition(), write.offset(), write.value(), write, ifGone);
      }
    }
  }

  private void checkReads(List<Read> reads) {
    var seen = new LinkedHashMap<Client, NavigableMap<Long, Long>>();
    for (Read read : reads) {
      Write write = checkOrigin(read.value(), read);
      if (write != null) {
        Kind ifGone =
            inTransactions.contains(write.value()) && !write.isPromised()
                ? Kind.ABORTED_READ
                : Kind.VANISHED;
        checkKept(read.partition(), read.offset(), read.value(), read, ifGone);
      }
      seen.computeIfAbsent(new Client(read.reader(), read.partition()), reader -> new TreeMap<>())
          .merge(read.offset(), read.atMicros(), Math::min);
    }
    seen.forEach(this::checkNoneSkipped);
  }

  /** A reader may pass only what could have been removed by the time that it first got further. */
  private void checkNoneSkipped(Client reader, NavigableMap<Long, Long> microsByOffset) {
    Cleaning cleaning = cleanings.get(reader.partition());
    long passedMicros = Long.MAX_VALUE;
    for (long offset = microsByOffset.lastKey(); offset >= 0; offset--) {
      Long micros = microsByOffset.get(offset);
      if (micros != null) {
        passedMicros = Math.min(passedMicros, micros);
      } else if (heldARecord(reader.partition(), offset)
          && (cleaning == null || !cleaning.mayBeGone(offset, passedMicros))) {
        report(Kind.SKIPPED, reader + " never got offset " + offset);
        return;
      }
    }
  }

  private boolean heldARecord(Partition partition, long offset) {
    return !transactional.contains(partition) || values.containsKey(new Place(partition, offset));
  }

  private void checkKept(Partition partition, long offset, String value, Event told, Kind ifGone) {
    var place = new Place(partition, offset);
    Stored record = stored.get(value);
    if (record == null) {
      report(ifGone, told.toString());
    } else if (!value.equals(values.get(place))) {
      report(Kind.MOVED, told + " but " + record);
    }
    claim(partition, offset, value, told);
  }

  private void claim(Partition partition, long offset, String value, Event claimant) {
    String other = values.putIfAbsent(new Place(partition, offset), value);
    if (other != null && !other.equals(value)) {
      report(Kind.TWO_VALUES, other + " and " + claimant);
    }
  }

  /** Gives the write that a value came from, or null. */
  private Write checkOrigin(String value, Event sighting) {
    Write write = writes.get(value);
    if (write == null) {
      report(Kind.NEVER_SENT, sighting.toString());
    } else if (write.outcome() == Outcome.REFUSED) {
      Kind kind = inTransactions.contains(value) ? Kind.ABORTED_READ : Kind.REFUSED_BUT_WRITTEN;
      report(kind, write + " but " + sighting);
    }
    return write;
  }

  private void report(Kind kind, String evidence) {
    found.add(new Anomaly(kind, evidence));
  }
}
