package dev.quorumlog.broker.sim;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.metadata.InternalTopic;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.KafkaOrigin;
import java.util.EnumSet;
import java.util.Set;

/**
 * A transactional producer's way to one coordinator. As Kafka's clients do, it retries only over a
 * new connection. What it has sent over an old one may arrive much later.
 */
final class CoordinatorLink {
  private static final Set<ErrorCode> FINAL =
      EnumSet.of(
          ErrorCode.PRODUCER_FENCED,
          ErrorCode.INVALID_PRODUCER_EPOCH,
          ErrorCode.INVALID_PRODUCER_ID_MAPPING,
          ErrorCode.INVALID_TXN_STATE);

  private final Client client;
  private final GroupId partition;
  private final boolean kafka;
  private final boolean version1;
  private SimNode node;
  private int boots;
  private KafkaOrigin origin;

  /** Without {@code kafka} it calls any broker, which forwards. */
  CoordinatorLink(Client client, InternalTopic topic, String key, boolean kafka, boolean version1) {
    this.client = client;
    partition = client.cluster.shape.partitionOf(topic, key);
    this.kafka = kafka;
    this.version1 = version1;
  }

  /** Makes a call until it is answered, or refused for good. */
  <Q extends Message, R extends Message> void call(
      Operation<Q, R> operation, Q request, boolean mayBeDelayed, Reply<R> reply) {
    if (node == null || node.boots() != boots) {
      connect();
    }
    SimNode target = node;
    int boot = boots;
    Q sent = kafka ? withOrigin(request) : request;
    Runnable retry =
        () -> {
          node = null;
          client.later(
              client.dice.spread(5, 300), () -> call(operation, request, mayBeDelayed, reply));
        };
    if (mayBeDelayed && client.dice.percent(15)) {
      client.later(
          client.dice.spread(20, 3000),
          () -> client.connection.call(target, operation, sent, boot, Reply.ignored()));
      retry.run();
      return;
    }
    client.connection.call(
        target,
        operation,
        sent,
        boot,
        Reply.of(
            reply::done,
            refusal -> {
              if (FINAL.contains(refusal.getCode())) {
                reply.refuse(refusal);
              } else {
                retry.run();
              }
            }));
  }

  private void connect() {
    node = client.guessLeader(partition);
    boots = node.boots();
    origin =
        KafkaOrigin.newBuilder().setVersion1(version1).setConnectedAt(node.steadyNanos()).build();
  }

  @SuppressWarnings("unchecked") // A message's builder makes messages of its own class.
  private <Q extends Message> Q withOrigin(Q request) {
    var field = request.getDescriptorForType().findFieldByName("origin");
    return (Q) request.toBuilder().setField(field, origin).build();
  }
}
