package dev.quorumlog.broker.core.assignment;

import dev.quorumlog.broker.core.assignment.Balance.Slot;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One run of an assignor. It works in slices, so that a large group does not hold up the loop. */
public final class Assigning {
  /** A topic that can be assigned. */
  public record Source(long id, String name, int partitions) {}

  /**
   * A member. None of the collections may change during the run.
   *
   * @param held what it reads now
   * @param target what the last run meant for it
   */
  public record Subscriber(
      Collection<String> topics, SortedSet<Part> held, SortedSet<Part> target) {}

  private static final class Topic {
    final Source source;
    final int number;
    final BitSet subscribers = new BitSet();
    final List<Slot> slots = new ArrayList<>();

    Topic(Source source, int number) {
      this.source = source;
      this.number = number;
    }
  }

  /** Topics that the range assignor treats as one. */
  private record Bundle(int partitions, BitSet subscribers) {}

  private final List<Subscriber> members;
  private final Function<String, @Nullable Source> sources;
  private final Map<String, Optional<Topic>> byName = new LinkedHashMap<>();
  private final SortedMap<Long, Topic> byId = new TreeMap<>();
  private final List<BitSet> subscriptions = new ArrayList<>();
  private final List<SortedSet<Part>> targets = new ArrayList<>();
  private final Deque<Steps> balances = new ArrayDeque<>();
  private final Steps steps = new Steps();

  /** Asks {@code sources} once for each topic's name. */
  public Assigning(
      Assignor assignor, List<Subscriber> members, Function<String, @Nullable Source> sources) {
    this.members = members;
    this.sources = sources;
    steps.forEach(this::numbers, this::subscribe);
    if (assignor == Assignor.SIMPLE) {
      steps.forEach(this::numbers, this::giveAll);
      return;
    }
    // A partition stays with whom it was meant for, or else with whoever reads it.
    steps.forEach(this::numbers, member -> keep(member, members.get(member).held()));
    steps.forEach(this::numbers, member -> keep(member, members.get(member).target()));
    if (assignor == Assignor.UNIFORM) {
      planUniform();
    } else {
      planRange();
    }
    steps.repeat(this::balance);
    steps.forEach(byId::values, this::collect);
  }

  /** Works on about that many partitions or subscriptions, and returns on how many it did. */
  public int run(int budget) {
    return steps.run(budget);
  }

  public boolean isDone() {
    return steps.isDone();
  }

  /** Once it is done: what each member should have, in their order. */
  public List<SortedSet<Part>> targets() {
    return targets;
  }

  private List<Integer> numbers() {
    return IntStream.range(0, members.size()).boxed().toList();
  }

  private int subscribe(int member) {
    BitSet topics = new BitSet();
    int slotsMade = 0;
    for (String name : members.get(member).topics()) {
      Topic topic = byName.computeIfAbsent(name, this::lookUp).orElse(null);
      if (topic != null) {
        slotsMade += topic.subscribers.isEmpty() ? topic.slots.size() : 0;
        topic.subscribers.set(member);
        topics.set(topic.number);
      }
    }
    subscriptions.add(topics);
    targets.add(new TreeSet<>());
    return members.get(member).topics().size() + slotsMade;
  }

  private Optional<Topic> lookUp(String name) {
    Source source = sources.apply(name);
    if (source == null) {
      return Optional.empty();
    }
    Topic topic = new Topic(source, byId.size());
    for (int index = 0; index < source.partitions(); index++) {
      topic.slots.add(new Slot(topic.number, index));
    }
    byId.put(source.id(), topic);
    return Optional.of(topic);
  }

  private int keep(int member, SortedSet<Part> parts) {
    for (Part part : parts) {
      Topic topic = byId.get(part.topicId());
      if (topic != null && topic.subscribers.get(member) && part.index() < topic.slots.size()) {
        Slot slot = topic.slots.get(part.index());
        slot.member = member;
        slot.held = members.get(member).held().contains(part);
      }
    }
    return parts.size();
  }

  private void planUniform() {
    Balance balance = new Balance();
    steps.forEach(
        this::numbers,
        member -> {
          balance.addMember(member, subscriptions.get(member));
          return 0;
        });
    // A topic with few subscribers has the least choice, so it chooses first.
    steps.forEach(
        () ->
            byId.values().stream()
                .sorted(Comparator.comparingInt(topic -> topic.subscribers.cardinality()))
                .toList(),
        topic -> {
          topic.slots.forEach(balance::add);
          return topic.slots.size();
        });
    balances.add(balance.steps());
  }

  /** The first topic of each bundle is balanced, and the others share its slots. */
  private void planRange() {
    Map<Bundle, Topic> firsts = new LinkedHashMap<>();
    steps.forEach(
        () -> byId.values().stream().sorted(Comparator.comparing(this::isNew)).toList(),
        topic -> {
          Topic first =
              firsts.putIfAbsent(new Bundle(topic.slots.size(), topic.subscribers), topic);
          if (first != null) {
            Collections.copy(topic.slots, first.slots);
            return topic.slots.size();
          }
          Balance balance = new Balance();
          topic.subscribers.stream()
              .forEach(member -> balance.addMember(member, subscriptions.get(member)));
          topic.slots.forEach(balance::add);
          balances.add(balance.steps());
          return topic.subscribers.cardinality() + topic.slots.size();
        });
  }

  private boolean isNew(Topic topic) {
    return topic.slots.stream().allMatch(slot -> slot.member < 0);
  }

  private int balance() {
    Steps first = balances.peek();
    if (first == null) {
      return Steps.Repeated.DONE;
    }
    int cost = first.run(1);
    if (first.isDone()) {
      balances.remove();
    }
    return cost;
  }

  private int collect(Topic topic) {
    topic.slots.forEach(slot -> targets.get(slot.member).add(part(topic, slot)));
    return topic.slots.size();
  }

  private int giveAll(int member) {
    for (String name : members.get(member).topics()) {
      byName
          .getOrDefault(name, Optional.empty())
          .ifPresent(
              topic -> topic.slots.forEach(slot -> targets.get(member).add(part(topic, slot))));
    }
    return targets.get(member).size();
  }

  private static Part part(Topic topic, Slot slot) {
    return new Part(topic.source.id(), topic.source.name(), slot.index);
  }
}
