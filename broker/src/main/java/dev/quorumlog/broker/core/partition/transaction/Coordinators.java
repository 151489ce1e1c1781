package dev.quorumlog.broker.core.partition.transaction;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.internal.AdmitRequest;
import dev.quorumlog.internal.AdmitResponse;
import dev.quorumlog.internal.ResolveRequest;
import dev.quorumlog.internal.ResolveResponse;

/**
 * How a partition's leader reaches the coordinator of a transactional id. {@code markers.proto}
 * says what the calls mean. Each is answered within a bounded time, by a coordinator that has
 * proved that it leads.
 */
public interface Coordinators {
  void admit(AdmitRequest request, Reply<AdmitResponse> reply);

  void resolve(ResolveRequest request, Reply<ResolveResponse> reply);
}
