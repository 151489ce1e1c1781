package dev.quorumlog.broker.core.scrub;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.v1.DescribeScrubRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ScrubRequest;
import dev.quorumlog.v1.ScrubStatus;

/** Lets an operator start and follow a pass on any node. */
public record ScrubCalls(Services services, Calls calls, Scrubber scrubber) {
  private static final int CALL_MILLIS = 10_000;

  public void register(Handlers handlers) {
    handlers
        .on(AdminOperations.SCRUB, this::scrub)
        .on(AdminOperations.DESCRIBE_SCRUB, this::describe);
  }

  private void scrub(ScrubRequest request, Reply<ScrubStatus> reply) {
    if (request.getBrokerId() != services.nodeId()) {
      calls.call(request.getBrokerId(), AdminOperations.SCRUB, request, CALL_MILLIS, reply);
      return;
    }
    long rate = request.getBytesPerSecond();
    if (rate < 0) {
      throw new RefusedException(
          ErrorCode.INVALID_REQUEST, "A scrub cannot read " + rate + " bytes a second.");
    }
    scrubber.start(rate > 0 ? rate : services.metadata().settings().askedScrubBytesPerSecond());
    reply.done(scrubber.status());
  }

  private void describe(DescribeScrubRequest request, Reply<ScrubStatus> reply) {
    if (request.getBrokerId() == services.nodeId()) {
      reply.done(scrubber.status());
    } else {
      calls.call(
          request.getBrokerId(), AdminOperations.DESCRIBE_SCRUB, request, CALL_MILLIS, reply);
    }
  }
}
