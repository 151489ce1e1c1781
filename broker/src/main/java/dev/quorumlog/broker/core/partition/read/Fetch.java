package dev.quorumlog.broker.core.partition.read;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.cluster.Timers;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.replica.Repair;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One long poll over many partitions. It looks at memory first, and reads the disk in one task. */
final class Fetch {
  private static final int MAX_WAIT_MILLIS = 30_000;
  private static final int MAX_BYTES = 8 << 20;

  /** The first batch comes whatever the limits, and by default may be this large. */
  private static final int USUAL_BATCH_BYTES = 1 << 20;

  private final Services services;
  private final Reply<ReadResponse> reply;
  private final List<PartitionFetch> parts = new ArrayList<>();
  private final int minBytes;
  private final int maxBytes;
  private final long deadline;

  /** A reader waits this long for a repair, however short a wait it asked for. */
  private final long repairDeadline;

  private final Runnable wake = this::wake;
  private Timers.@Nullable Timer timer;

  Fetch(Reads reads, ReadRequest request, Reply<ReadResponse> reply) {
    this.reply = reply;
    services = reads.services();
    request.getReadsList().forEach(read -> parts.add(new PartitionFetch(reads, read)));
    maxBytes = request.getMaxBytes() <= 0 ? MAX_BYTES : Math.min(request.getMaxBytes(), MAX_BYTES);
    minBytes = Math.max(1, Math.min(request.getMinBytes(), maxBytes));
    deadline = services.nowMillis() + Math.min(request.getMaxWaitMs(), MAX_WAIT_MILLIS);
    repairDeadline = Math.max(deadline, services.nowMillis() + Repair.WAIT_MILLIS);
  }

  void start() {
    timer = null;
    int bytes = 0;
    int bytesBeforeDisk = 0;
    boolean enough = false;
    List<PartitionFetch> doubtful = new ArrayList<>(0);
    List<PartitionFetch> onDisk = new ArrayList<>(0);
    for (PartitionFetch part : parts) {
      switch (part.look(maxBytes - bytes, bytes == 0 && onDisk.isEmpty())) {
        case ALL_THERE_IS, AWAITS_REPAIR -> {}
        case WORTH_SENDING -> enough = true;
        case ON_DISK -> onDisk.add(part);
        case NEEDS_PROOF -> doubtful.add(part);
      }
      bytes += part.bytes();
      bytesBeforeDisk += onDisk.isEmpty() ? part.bytes() : 0;
    }
    long until =
        bytes == 0 && parts.stream().anyMatch(PartitionFetch::expectsRepair)
            ? repairDeadline
            : deadline;
    if (!doubtful.isEmpty()) {
      parts.forEach(part -> part.unwatch(wake));
      Countdown left = new Countdown(doubtful.size(), () -> services.timers().soon(this::start));
      doubtful.forEach(part -> part.prove(left::arrive));
    } else if (!onDisk.isEmpty()) {
      parts.forEach(part -> part.unwatch(wake));
      read(onDisk, bytesBeforeDisk);
    } else if (enough || bytes >= minBytes || services.nowMillis() >= until) {
      finish();
    } else {
      parts.forEach(part -> part.watch(wake));
      timer = services.timers().at(until, this::start);
    }
  }

  private void wake() {
    if (timer != null) {
      timer.cancel();
      timer = null;
      services.timers().soon(this::start);
    }
  }

  /**
   * A partition's claim on the answer goes by its place in the request, wherever its batches lie:
   * clients rotate their partitions so that each gets a turn at the front.
   */
  private void read(List<PartitionFetch> onDisk, int bytesBefore) {
    List<BatchRead> reads = onDisk.stream().map(PartitionFetch::diskRead).toList();
    int roomBytes = maxBytes - bytesBefore;
    long wantedBytes = reads.stream().mapToLong(BatchRead::maxBytes).sum();
    services
        .env()
        .disk()
        .readForClient(
            (int) Math.max(USUAL_BATCH_BYTES, Math.min(roomBytes, wantedBytes)),
            store -> BatchRead.runAll(store, reads, roomBytes, bytesBefore == 0),
            found -> take(onDisk, found),
            () -> {
              onDisk.forEach(PartitionFetch::failRead);
              trimAndFinish();
            });
  }

  private void take(List<PartitionFetch> onDisk, List<BatchRead.Found> found) {
    boolean allDamaged = true;
    for (int i = 0; i < onDisk.size(); i++) {
      allDamaged &= onDisk.get(i).take(found.get(i));
    }
    if (allDamaged && services.nowMillis() < repairDeadline) {
      start();
    } else {
      trimAndFinish();
    }
  }

  private void trimAndFinish() {
    int used = 0;
    for (PartitionFetch part : parts) {
      used += part.trim(maxBytes - used, used == 0);
    }
    finish();
  }

  private void finish() {
    ReadResponse.Builder response = ReadResponse.newBuilder();
    if (parts.stream().allMatch(part -> part.bytes() == 0)) {
      parts.forEach(PartitionFetch::explainWait);
    }
    for (PartitionFetch part : parts) {
      part.unwatch(wake);
      response.addResults(part.result());
    }
    reply.done(response.build());
  }
}
