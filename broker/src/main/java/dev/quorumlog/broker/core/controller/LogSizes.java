package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.internal.LogExtentsRequest;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Asks the live brokers for the sizes of their logs, once for all the requests that wait. */
final class LogSizes {
  private static final int ASK_MILLIS = 2000;
  private static final int MAX_WAITING = 10_000;

  private final Services services;
  private final Calls calls;
  private final long ownReserveBytes;
  private final List<Consumer<RoomCheck>> waiting = new ArrayList<>();

  LogSizes(Services services, Calls calls, long ownReserveBytes) {
    this.ownReserveBytes = ownReserveBytes;
    this.services = services;
    this.calls = calls;
  }

  /** A log that nobody reports counts as empty. Its move pauses, should it not fit. */
  void measure(Consumer<RoomCheck> then) {
    if (waiting.size() >= MAX_WAITING) {
      throw new RefusedException(
          ErrorCode.THROTTLING_QUOTA_EXCEEDED,
          MAX_WAITING + " moves already wait for the controller.");
    }
    waiting.add(then);
    if (waiting.size() > 1) {
      return;
    }
    List<Integer> nodes =
        services.metadata().hasFormat(2) ? services.metadata().nodeIds() : List.of();
    calls.gather(
        nodes,
        PeerOperations.LOG_EXTENTS,
        LogExtentsRequest.getDefaultInstance(),
        ASK_MILLIS,
        answers -> {
          RoomCheck check = new RoomCheck(services, ownReserveBytes, answers);
          List<Consumer<RoomCheck>> all = List.copyOf(waiting);
          waiting.clear();
          all.forEach(each -> each.accept(check));
        });
  }
}
