package dev.quorumlog.broker.transport.grpc;

import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.v1.AcknowledgeRequest;
import dev.quorumlog.v1.Acknowledgement;
import dev.quorumlog.v1.Delivery;
import dev.quorumlog.v1.ReceiveRequest;
import dev.quorumlog.v1.ReceiveResponse;

/** Frees the records that were locked for a worker which had gone while its Receive waited. */
final class UnsentDeliveries {
  private UnsentDeliveries() {}

  /** If this fails, the locks run out. */
  static void giveBack(LoopCalls calls, ReceiveRequest request, ReceiveResponse unsent) {
    var back = AcknowledgeRequest.newBuilder().setGroup(request.getGroup());
    for (Delivery delivery : unsent.getDeliveriesList()) {
      back.addAcknowledgementsBuilder()
          .setReceipt(delivery.getReceipt())
          .setType(Acknowledgement.Type.RETURN);
    }
    if (back.getAcknowledgementsCount() > 0) {
      calls.call(ShareOperations.ACKNOWLEDGE, back.build(), answer -> {}, refusal -> {});
    }
  }
}
