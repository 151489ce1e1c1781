package dev.quorumlog.broker.sim;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.v1.AddToTransactionRequest;
import dev.quorumlog.v1.DescribeTransactionRequest;
import dev.quorumlog.v1.EndTransactionRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.InitTransactionsRequest;
import dev.quorumlog.v1.KafkaOrigin;
import dev.quorumlog.v1.TopicPartition;
import dev.quorumlog.v1.TransactionDescription;
import dev.quorumlog.v1.TransactionalProducer;
import java.util.ArrayList;
import java.util.List;

/** The single calls of which the scenarios about a transaction's coordinator are made. */
abstract class CoordinatorScript extends TransactionScript {
  static final String ID = "payer";
  static final GroupId COORDINATOR = new GroupId(GroupId.TRANSACTIONS_TOPIC, 0);

  int coordinator() {
    cluster.await(
        "a coordinator serves",
        () -> {
          SimNode node = cluster.leaderOf(COORDINATOR);
          return node != null && node.replica(COORDINATOR).leadership() != null;
        });
    return cluster.leaderOf(COORDINATOR).id;
  }

  /** Kills the coordinator, and starts it again once another has taken over. */
  void failOver() {
    int old = coordinator();
    cluster.kill(old);
    coordinator();
    cluster.start(old);
    cluster.awaitReady();
  }

  static InitTransactionsRequest.Builder takeOver(String id, int timeoutMillis) {
    return InitTransactionsRequest.newBuilder()
        .setProducer(TransactionalProducer.newBuilder().setTransactionalId(id))
        .setTimeoutMs(timeoutMillis);
  }

  TransactionalProducer init(int timeoutMillis) {
    return init(takeOver(ID, timeoutMillis));
  }

  TransactionalProducer resume(TransactionalProducer producer) {
    return init(takeOver(ID, 60_000).setProducer(producer).setResume(true));
  }

  TransactionalProducer init(InitTransactionsRequest.Builder request) {
    return cluster.call(TransactionOperations.INIT_TRANSACTIONS, request.build()).getProducer();
  }

  /** One try at the first write of a transaction to a partition, in version 2. */
  ErrorCode write(TransactionalProducer producer, SimPartition to, String record) {
    return write(producer, to, record, 0, true);
  }

  ErrorCode write(
      TransactionalProducer producer, SimPartition to, String record, int sequence, boolean adds) {
    BatchBuilder batch =
        ScriptedProducer.recordOf(cluster, record)
            .transactional()
            .producer(producer.getProducerId(), producer.getProducerEpoch(), sequence);
    BatchWrite write =
        ScriptedProducer.writeOf(to, batch)
            .in(new BatchWrite.Transaction(producer.getTransactionalId(), adds));
    return ScriptedProducer.send(cluster, to.leader(), List.of(write))
        .get(0)
        .getRefusal()
        .getCode();
  }

  static AddToTransactionRequest.Builder adding(TransactionalProducer producer, String topic) {
    return AddToTransactionRequest.newBuilder()
        .setProducer(producer)
        .addPartitions(TopicPartition.newBuilder().setTopic(topic));
  }

  static EndTransactionRequest.Builder ending(TransactionalProducer producer, boolean commit) {
    return EndTransactionRequest.newBuilder().setProducer(producer).setCommit(commit);
  }

  TransactionalProducer end(TransactionalProducer producer, boolean commit) {
    return cluster
        .call(
            coordinator(), TransactionOperations.END_TRANSACTION, ending(producer, commit).build())
        .getProducer();
  }

  TransactionDescription describe() {
    var request = DescribeTransactionRequest.newBuilder().setTransactionalId(ID).build();
    return cluster.call(coordinator(), TransactionOperations.DESCRIBE_TRANSACTION, request);
  }

  void awaitState(String state) {
    cluster.await(ID + " is " + state, () -> describe().getState().equals(state));
  }

  /** Makes many calls in one turn of the coordinator's loop, and gives how each ended. */
  <Q extends Message, R extends Message> List<ErrorCode> callAll(
      Operation<Q, R> operation, List<Q> requests) {
    List<ErrorCode> ends = new ArrayList<>();
    Reply<R> reply =
        Reply.of(answer -> ends.add(ErrorCode.NONE), refusal -> ends.add(refusal.getCode()));
    cluster
        .node(coordinator())
        .input(node -> requests.forEach(request -> node.call(operation, request, reply)));
    cluster.await("all are answered", () -> ends.size() == requests.size());
    return ends;
  }

  static ErrorCode codeOf(Runnable call) {
    try {
      call.run();
      return ErrorCode.NONE;
    } catch (RefusedException e) {
      return e.refusal().getCode();
    }
  }

  /** A Kafka client's connection to the present coordinator, by default in version 1. */
  final class Socket {
    final int broker = coordinator();
    final KafkaOrigin origin;

    Socket() {
      this(true);
    }

    Socket(boolean version1) {
      cluster.runFor(5);
      origin =
          KafkaOrigin.newBuilder()
              .setVersion1(version1)
              .setConnectedAt(cluster.node(broker).steadyNanos())
              .build();
    }

    void add(TransactionalProducer producer, String topic) {
      var request = adding(producer, topic).setOrigin(origin).build();
      cluster.call(broker, TransactionOperations.ADD_TO_TRANSACTION, request);
    }

    ErrorCode end(TransactionalProducer producer, boolean commit) {
      var request = ending(producer, commit).setOrigin(origin).build();
      return codeOf(() -> cluster.call(broker, TransactionOperations.END_TRANSACTION, request));
    }
  }
}
