package dev.quorumlog.admin.mirror;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.quorumlog.admin.copy.Commit;
import dev.quorumlog.admin.copy.Groups;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.admin.mirror.source.Catalog;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.AlterGroupSettingsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupSummary;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Carries groups' offsets in the followed topics over, and their settings. */
final class GroupMirror {
  private final Catalog source;
  private final Target target;
  private final Consumer<String> say;

  /** What a group last got, so that one whose source stands still costs no call. */
  private record Carried(List<Commit> commits, Set<Long> topicIds) {}

  private final Map<String, Carried> carried = new HashMap<>();
  private Map<String, Map<String, String>> carriedSettings = Map.of();

  GroupMirror(Catalog source, Target target, Consumer<String> say) {
    this.source = source;
    this.target = target;
    this.say = say;
  }

  /** Gives the groups that have members here, whose offsets are therefore left alone. */
  Set<String> copy(List<Catalog.Group> groups, Map<String, MirroredTopic> followed) {
    Map<String, GroupSummary> here =
        Maps.uniqueIndex(target.admin().listGroups().getGroupsList(), GroupSummary::getGroup);
    carried.keySet().retainAll(Set.copyOf(Lists.transform(groups, Catalog.Group::name)));
    Set<String> live = new TreeSet<>();
    for (Catalog.Group group : groups) {
      List<Commit> commits = new ArrayList<>();
      Set<Long> topicIds = new HashSet<>();
      for (Commit commit : group.commits()) {
        MirroredTopic topic = followed.get(commit.topic());
        if (topic != null && topic.isFollowed() && commit.partition() < topic.tracks().size()) {
          long end = topic.tracks().get(commit.partition()).end();
          if (end >= 0) {
            commits.add(commit.within(end));
            topicIds.add(topic.copy().getTopicId());
          }
        }
      }
      var state = new Carried(commits, topicIds);
      if (commits.isEmpty() || state.equals(carried.get(group.name()))) {
        continue;
      }
      GroupSummary known = here.get(group.name());
      if ((known == null || known.getState().equals("Empty")) && store(group, known, commits)) {
        carried.put(group.name(), state);
      } else {
        live.add(group.name());
        say.accept("Group " + group.name() + " has members here, so its offsets are left alone.");
      }
    }
    return live;
  }

  /**
   * A group that has had members here may only be between two runs, so it is moved back only from
   * where this mirror had put it.
   */
  private boolean store(Catalog.Group group, @Nullable GroupSummary known, List<Commit> commits) {
    var groups = new Groups(target.admin());
    boolean hasRunHere = known != null && !known.getProtocolType().isEmpty();
    Carried before = carried.get(group.name());
    Set<Commit> own = before == null ? Set.of() : Set.copyOf(before.commits());
    Map<TopicPartition, Commit> stored =
        Maps.uniqueIndex(known == null ? List.of() : groups.offsets(known), Commit::topicPartition);
    List<Commit> changed = new ArrayList<>();
    List<Commit> back = new ArrayList<>();
    for (Commit commit : commits) {
      Commit old = stored.get(commit.topicPartition());
      if (old == null || commit.offset() > old.offset()) {
        changed.add(commit);
      } else if (!commit.equals(old) && (!hasRunHere || own.contains(old))) {
        back.add(commit);
      }
    }
    if (!back.isEmpty()) {
      // A second mirror, or a promotion, may have seen more of the source than this look did.
      for (Catalog.Group now : source.groups(group.name()::equals)) {
        back.stream().filter(Set.copyOf(now.commits())::contains).forEach(changed::add);
      }
    }
    return group.share()
        ? groups.place(group.name(), Lists.transform(changed, Commit::asPosition))
        : groups.commit(group.name(), changed);
  }

  /** One key at a time, so that one which means nothing here costs no other. */
  void copySettings(Map<String, Map<String, String>> settings) {
    for (String group : Sets.union(settings.keySet(), carriedSettings.keySet())) {
      Map<String, String> before = carriedSettings.getOrDefault(group, Map.of());
      Map<String, String> now = settings.getOrDefault(group, Map.of());
      for (String key : Sets.union(now.keySet(), before.keySet())) {
        String value = now.get(key);
        if (!Objects.equals(value, before.get(key))) {
          var request = AlterGroupSettingsRequest.newBuilder().setGroup(group);
          alter(value == null ? request.addUnset(key) : request.putSet(key, value), key);
        }
      }
    }
    carriedSettings = settings;
  }

  private void alter(AlterGroupSettingsRequest.Builder request, String key) {
    try {
      target.admin().alterGroupSettings(request.build());
    } catch (QuorumlogException e) {
      if (e.code() != ErrorCode.INVALID_CONFIG) {
        throw e;
      }
      say.accept(
          "Warning: %s of group %s is not copied: %s"
              .formatted(key, request.getGroup(), e.detail()));
    }
  }
}
