package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.settings.ClusterSettings;
import dev.quorumlog.broker.contract.settings.GroupSettings;
import dev.quorumlog.broker.core.coordinator.CoordinatorContext;
import dev.quorumlog.internal.AdmitRequest;
import dev.quorumlog.internal.AdmitResponse;
import dev.quorumlog.internal.ResolveRequest;
import dev.quorumlog.internal.ResolveResponse;
import dev.quorumlog.internal.StoredMember;
import dev.quorumlog.internal.StoredOffset;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a coordinator knows of its node and of the cluster, whose metadata may lag a little. */
public interface GroupContext extends CoordinatorContext {
  /** A topic. One that is deleted and made again has another id. */
  record Topic(long id, String name, int partitions) {}

  /**
   * An unclean election, after which offsets from {@code offset} on name other records.
   *
   * @param firstLeaderEpoch the lowest leader epoch of the new generation
   */
  record Cut(int generation, int firstLeaderEpoch, long offset, long timeMillis) {
    /** Whether the member may hold positions in the history that this cut ended. */
    boolean isAfter(StoredMember member) {
      return member.getLastCutMs() < timeMillis;
    }

    boolean isAfter(StoredOffset committed) {
      return committed.hasLeaderEpoch()
          ? committed.getLeaderEpoch() < firstLeaderEpoch
          : committed.getLogGeneration() < generation;
    }
  }

  /** The time to put on something new. */
  long stampMillis();

  ClusterSettings settings();

  GroupSettings settings(String group);

  @Nullable Topic topic(String name);

  @Nullable Topic topic(long id);

  /** The names of the users' topics. */
  Iterable<String> topicNames();

  /** Rises whenever a topic is made, changed or deleted. */
  long topicsVersion();

  /** A partition's unclean elections, oldest first. */
  List<Cut> cuts(long topicId, int partition);

  /**
   * How far the history after a cut is sure to agree with the one that an offset was committed in.
   * That can be below the cut, if the election chose a copy that had left that history earlier.
   */
  long sharedEnd(long topicId, int partition, Cut cut, StoredOffset committed);

  /** The time of the latest cut of any partition. One that is not known yet has a later time. */
  long lastCutMillis();

  /** The index of the last entry that this replica of the offsets partition has applied. */
  long appliedIndex();

  /** Whether every node reads that replicated format. */
  boolean hasFormat(int format);

  /** Rises whenever a topic is deleted or a cut is added. */
  long metadataVersion();

  /** Asks a transaction's coordinator to admit this offsets partition. */
  void admit(AdmitRequest.Builder request, Reply<AdmitResponse> reply);

  /** Asks a transaction's coordinator how it has ended. */
  void resolve(ResolveRequest request, Reply<ResolveResponse> reply);

  /** Adds groups whose offsets were moved back to the loss report of that cut. Safe to repeat. */
  void reportRewound(
      long topicId, int partition, int generation, List<String> groups, Reply<Long> reply);
}
