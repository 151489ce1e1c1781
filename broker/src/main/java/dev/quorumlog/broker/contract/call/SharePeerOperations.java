package dev.quorumlog.broker.contract.call;

import dev.quorumlog.internal.AcquireRequest;
import dev.quorumlog.internal.AcquireResponse;
import dev.quorumlog.internal.Outline;
import dev.quorumlog.v1.ReadRequest;

/** The calls about share groups that only nodes make, from format 2 on. */
public final class SharePeerOperations {
  static final Subject ALL = new Subject();

  /** A late copy holds no lock that is still there, or takes one that runs out. */
  public static final Operation<AcquireRequest, AcquireResponse> ACQUIRE =
      ALL.define(
              "Acquire", AcquireRequest.getDefaultInstance(), AcquireResponse.getDefaultInstance())
          .onCoordinator(AcquireRequest::getGroup)
          .forNodesOnly()
          .harmlessIfLate();

  /** As FetchBatches of one partition, without the records. */
  public static final Operation<ReadRequest, Outline> OUTLINE =
      ALL.define("Outline", ReadRequest.getDefaultInstance(), Outline.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  private SharePeerOperations() {}
}
