package dev.quorumlog.admin.copy;

import com.google.common.collect.Maps;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.AppendCopiesResponse;
import dev.quorumlog.v1.CopiedTopic;
import dev.quorumlog.v1.Copy;
import dev.quorumlog.v1.OpenTransaction;
import dev.quorumlog.v1.RestoreBatchesRequest;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;

/**
 * Opens copies to writers. They are sealed first, so that no copier can add a transaction after the
 * open ones have been aborted. Nobody here would ever end those, and readers would wait behind
 * them.
 */
public final class Opening {
  /** A transaction that was open in the copy. */
  public record Aborted(String topic, int partition, long producerId, long firstOffset) {
    @Override
    public String toString() {
      return "Aborted the open transaction of producer %s in %s-%s, from offset %s."
          .formatted(producerId, topic, partition, firstOffset);
    }
  }

  private Opening() {}

  /** If it fails, it can be run again. */
  public static List<Aborted> open(Target target, Collection<CopiedTopic> copies) {
    if (copies.isEmpty()) {
      return List.of();
    }
    Map<String, CopiedTopic> sealed =
        Maps.filterValues(
            target.alter(
                copies,
                copy -> {
                  if (copy.getState() != Copy.State.OPEN) {
                    copy.setState(Copy.State.SEALED);
                  }
                }),
            each -> each.getCopy().getState() == Copy.State.SEALED);
    target.refresh();
    List<Aborted> aborted = new ArrayList<>();
    Set<TopicPartition> left = new TreeSet<>(target.partitionsOf(sealed.keySet()));
    target.patiently(() -> abort(target, sealed, left, aborted));
    target.alter(copies, copy -> copy.setState(Copy.State.OPEN).clearUncheckedPartitions());
    return aborted;
  }

  /** Every partition is asked, since a piece that no reader sees yet may be on its way into it. */
  private static boolean abort(
      Target target,
      Map<String, CopiedTopic> sealed,
      Set<TopicPartition> left,
      List<Aborted> aborted) {
    List<RestoreBatchesRequest> pieces = new ArrayList<>();
    target
        .bounds(left)
        .forEach(
            (partition, bounds) -> {
              long id = Objects.requireNonNull(sealed.get(partition.topic())).getTopicId();
              var piece = new Piece(partition, id, bounds.end()).request();
              pieces.add(piece.toBuilder().setAbortOpen(true).build());
            });
    List<AppendCopiesResponse.Result> results = target.append(pieces);
    for (int i = 0; i < pieces.size(); i++) {
      String topic = pieces.get(i).getTopic();
      int partition = pieces.get(i).getPartition();
      if (results.get(i).hasAppended()) {
        left.remove(new TopicPartition(topic, partition));
        for (OpenTransaction open : results.get(i).getAppended().getAbortedList()) {
          aborted.add(new Aborted(topic, partition, open.getProducerId(), open.getFirstOffset()));
        }
      }
    }
    results.forEach(result -> Problems.throwIfRefused(result.getRefusal()));
    return true;
  }
}
