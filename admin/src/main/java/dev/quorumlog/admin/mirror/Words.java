package dev.quorumlog.admin.mirror;

import com.google.common.base.Joiner;
import com.google.common.collect.Iterables;
import dev.quorumlog.v1.CopiedTopic;
import dev.quorumlog.v1.MissedRange;
import java.util.Collection;

/** What several of the mirror's commands say. */
final class Words {
  static final String MADE_AGAIN = "The source has deleted the topic and made it again.";

  private static final int NAMED = 10;

  private Words() {}

  static String missed(String topic, MissedRange range) {
    return "the source deleted offsets %s to %s of %s-%s before they were copied."
        .formatted(range.getFirstOffset(), range.getLastOffset(), topic, range.getPartition());
  }

  static String stopped(CopiedTopic topic) {
    return ("Topic %s is stopped. %s To copy it anew, delete it here. To keep what it has, promote"
            + " it with --force.")
        .formatted(topic.getTopic(), topic.getCopy().getReason());
  }

  /** The first few, and how many more there are. */
  static String some(Collection<?> items) {
    String named = Joiner.on(", ").join(Iterables.limit(items, NAMED));
    return items.size() > NAMED ? named + " and " + (items.size() - NAMED) + " more" : named;
  }
}
