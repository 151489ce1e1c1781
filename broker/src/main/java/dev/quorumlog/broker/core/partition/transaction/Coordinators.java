package dev.quorumlog.broker.core.partition.transaction;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.internal.AdmitRequest;
import dev.quorumlog.internal.AdmitResponse;
import dev.quorumlog.internal.ResolveRequest;
import dev.quorumlog.internal.ResolveResponse;
import dev.quorumlog.v1.ErrorCode;

/**
 * How a partition's leader reaches the coordinator of a transactional id. {@code markers.proto}
 * says what the calls mean. Each is answered within a bounded time, by a coordinator that has
 * proved that it leads.
 */
public interface Coordinators {
  /** Of a node that coordinates no transactions. */
  Coordinators NONE =
      new Coordinators() {
        @Override
        public void admit(AdmitRequest request, Reply<AdmitResponse> reply) {
          reply.refuse(Refusals.of(ErrorCode.INVALID_TXN_STATE, "No transaction has begun."));
        }

        @Override
        public void resolve(ResolveRequest request, Reply<ResolveResponse> reply) {
          reply.refuse(Refusals.of(ErrorCode.COORDINATOR_NOT_AVAILABLE, "There is none."));
        }
      };

  void admit(AdmitRequest request, Reply<AdmitResponse> reply);

  void resolve(ResolveRequest request, Reply<ResolveResponse> reply);
}
