package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.internal.Done;
import java.util.List;

/** For a change that every broker must enforce by the time that it is answered. */
public final class Spreading {
  private static final int CATCH_UP_MILLIS = 5000;

  private Spreading() {}

  /** The change stands whether or not they answer: one that does not gets it with the metadata. */
  public static void toBrokers(ClusterMetadata metadata, Calls calls, Runnable then) {
    List<Integer> brokers =
        metadata.nodes().stream()
            .filter(node -> node.getInfo().getBroker())
            .map(node -> node.getInfo().getId())
            .toList();
    calls.gather(
        brokers,
        PeerOperations.CATCH_UP,
        Done.getDefaultInstance(),
        CATCH_UP_MILLIS,
        answered -> then.run());
  }
}
