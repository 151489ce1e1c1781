package dev.quorumlog.broker.core.share;

import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.share.Unfinished.Run;
import dev.quorumlog.internal.Acquired;
import dev.quorumlog.v1.PartitionWrite;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.WriteRequest;
import java.util.List;
import java.util.function.Consumer;

/**
 * Writes one share partition's doomed records to its group's dead-letter topic, a batch at a time,
 * and only then gives them up. A failure in between writes them twice.
 */
final class DeadLetters {
  private static final int RETRY_MILLIS = 1_000;

  private final SharePartitions all;
  private final ShareHost host;
  private final SharePartition partition;
  private boolean sending;
  private long retryMillis;
  private String problem = "";

  DeadLetters(SharePartitions all, SharePartition partition) {
    this.all = all;
    this.partition = partition;
    host = all.host;
  }

  /** Why the last try failed; empty if it did not. */
  String problem() {
    return problem;
  }

  void advance() {
    if (sending) {
      return;
    }
    List<Run> doomed = partition.progress.doomed();
    if (doomed.isEmpty()) {
      problem = "";
      return;
    }
    String name = partition.settings().deadLetterTopic();
    if (name.isEmpty()) {
      doomed.forEach(run -> partition.progress.giveUp(run, ""));
    } else if (host.nowMillis() >= retryMillis) {
      sending = true;
      long era = partition.progress.era();
      Reply<Long> written = Reply.of(end -> finish(doomed, end, name, era), this::fail);
      Runnable send = () -> written.runOrRefuse(() -> read(doomed, name, written));
      // The verdict is stored first, so that no record with a dead letter is delivered again.
      if (partition.isStored()) {
        host.services().timers().soon(send);
      } else {
        all.store(List.of(partition), written.after(index -> send.run()));
      }
    }
  }

  /** Replies with the offset below which all of the runs have their letters. */
  private void read(List<Run> doomed, String name, Reply<Long> written) {
    Topic target = host.metadata().requireTopic(name, 0);
    target.checkTakesDeadLetters();
    ShareKey key = partition.key;
    var letters =
        new Letters(
            key.group(),
            host.metadata().requireTopic("", key.log().topic()).name(),
            key.log().partition(),
            host.wallMillis(),
            target.settings().maxMessageBytes());
    var wanted =
        Acquired.newBuilder()
            .setTopicId(key.log().topic())
            .setPartition(key.log().partition())
            .setLastEpoch(partition.progress.lastEpoch());
    long start = partition.lookahead.startOffset();
    if (partition.settings().copiesDeadLetters()) {
      doomed.stream()
          .filter(run -> run.last() >= start)
          .forEach(run -> wanted.addRuns(run.within(start, run.last()).offsets()));
    }
    Consumer<Collecting.Found> pack =
        found -> {
          if (found.refusal() != null) {
            partition.lookahead.refresh(() -> {});
            written.refuse(found.refusal());
          } else {
            host.services()
                .env()
                .disk()
                .compute(
                    () -> letters.pack(doomed, found), packed -> write(target, packed, written));
          }
        };
    new Collecting(host, key.group(), wanted.build(), Letters.BATCH_BYTES, true, pack).start();
  }

  private void write(Topic target, Letters.Packed packed, Reply<Long> written) {
    int index = partition.key.log().partition() % target.partitions();
    var write =
        PartitionWrite.newBuilder()
            .setTopic(target.name())
            .setPartition(index)
            .setBatch(packed.batch());
    host.callLeader(
        new GroupId(target.id(), index),
        LogOperations.WRITE,
        WriteRequest.newBuilder().setTimeoutMs(ShareLimits.CALL_MILLIS).addWrites(write).build(),
        written.after(
            response -> {
              if (response.getResults(0).hasRefusal()) {
                written.refuse(response.getResults(0).getRefusal());
              } else {
                written.done(packed.endOffset());
              }
            }));
  }

  private void finish(List<Run> doomed, long endOffset, String topic, long era) {
    sending = false;
    problem = "";
    if (era == partition.progress.era()) {
      doomed.stream()
          .filter(run -> run.first() < endOffset)
          .forEach(run -> partition.progress.giveUp(run.within(0, endOffset - 1), topic));
    }
    partition.serve();
  }

  private void fail(Refusal refusal) {
    sending = false;
    problem = refusal.getMessage();
    retryMillis = host.nowMillis() + RETRY_MILLIS;
  }
}
