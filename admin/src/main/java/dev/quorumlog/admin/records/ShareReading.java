package dev.quorumlog.admin.records;

import dev.quorumlog.admin.command.Interruption;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.ShareConsumer;
import dev.quorumlog.client.SharedRecord;
import dev.quorumlog.v1.Acknowledgement;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ShareProgress;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;

/** `consume --share`: takes records from a queue, and accepts each once it has been printed. */
record ShareReading(Session session, String group, String topic, boolean fromBeginning) {
  private static final Duration POLL = Duration.ofMillis(200);
  private static final int RECORDS = 100;

  void run(long maxMessages, boolean untilEnd) throws IOException {
    long printed = 0;
    long progressAt = System.nanoTime();
    // The worker closes first, so that a signal waits for it to leave its group.
    try (var interruption = new Interruption();
        ShareConsumer worker =
            ShareConsumer.builder(session.connection(), group, List.of(topic))
                .fromBeginning(fromBeginning)
                .maxPollRecords((int) Math.max(1, Math.min(RECORDS, maxMessages)))
                .build()) {
      while (printed < maxMessages && !interruption.hasCome()) {
        List<SharedRecord> records = worker.poll(POLL);
        if (!records.isEmpty() || !untilEnd) {
          progressAt = System.nanoTime();
        } else if (isDrained()) {
          break;
        } else if (System.nanoTime() - progressAt > session.timeout().toNanos()) {
          throw new QuorumlogException(
              ErrorCode.REQUEST_TIMED_OUT,
              "no record came for %s s, and work is left. See: quorumlog cluster doctor"
                  .formatted(session.timeout().toSeconds()),
              false);
        }
        int count = (int) Math.min(records.size(), maxMessages - printed);
        worker.acknowledge(records.subList(count, records.size()), Acknowledgement.Type.RETURN);
        print(worker, records.subList(0, count));
        printed += count;
      }
    }
  }

  private void print(ShareConsumer worker, List<SharedRecord> records) throws IOException {
    OutputStream out = session.terminal().out();
    try {
      for (SharedRecord each : records) {
        Consume.write(each.record(), session.wantsJson(), out);
      }
      out.flush();
    } catch (IOException closed) {
      // As after `| head`. That is no fault of the records, so it must not use up their deliveries.
      worker.acknowledge(records, Acknowledgement.Type.RETURN);
      throw closed;
    }
    int lost = worker.acknowledge(records, Acknowledgement.Type.ACCEPT).size();
    if (lost > 0) {
      session
          .terminal()
          .say("Warning: %s printed record(s) lost their lock, and may come again.", lost);
    }
  }

  /** Whether all that is left is in other hands. An empty poll alone may only mean a failover. */
  private boolean isDrained() {
    var request = DescribeShareOffsetsRequest.newBuilder().setGroup(group).build();
    List<ShareProgress> partitions =
        session.admin().describeShareOffsets(request).getPartitionsList().stream()
            .filter(each -> each.getPosition().getTopic().equals(topic))
            .toList();
    if (partitions.size() < session.topic(topic).getPartitionsCount()
        || !partitions.stream().allMatch(ShareProgress::hasLag)) {
      return false;
    }
    return partitions.stream()
        .allMatch(each -> each.getLag() <= each.getLocked() + each.getAwaitingDeadLetter());
  }
}
