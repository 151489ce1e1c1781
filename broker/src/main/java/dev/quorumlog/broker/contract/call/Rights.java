package dev.quorumlog.broker.contract.call;

import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.Multimaps;
import dev.quorumlog.v1.Grant;
import dev.quorumlog.v1.Grant.Resource;
import dev.quorumlog.v1.Grant.Right;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What one user may do. Immutable. */
public final class Rights {
  /** No right at all. */
  public static final Rights NONE = new Rights(List.of());

  /** Every right. */
  public static final Rights ALL =
      new Rights(
          List.of(Grant.newBuilder().setResource(Resource.CLUSTER).setRight(Right.ADMIN).build()));

  private final ImmutableListMultimap<String, Grant> byName;
  private final List<Grant> byPrefix;
  private final boolean everything;

  public Rights(List<Grant> grants) {
    byName =
        Multimaps.index(
            grants.stream().filter(grant -> !grant.getPrefix()).iterator(), Grant::getName);
    byPrefix = grants.stream().filter(Grant::getPrefix).toList();
    everything = holds(Resource.CLUSTER, "", held -> held == Right.ADMIN);
  }

  public boolean isEverything() {
    return everything;
  }

  /** The cluster's name is empty. */
  public boolean allow(Right right, Resource resource, String name) {
    return everything || holds(resource, name, held -> implies(held, right));
  }

  /** Whether the user may know that it exists, and how it stands. */
  public boolean show(Resource resource, String name) {
    return allow(Right.READ, Resource.CLUSTER, "") || holds(resource, name, held -> true);
  }

  public boolean allowWritingSomeTopic() {
    return everything
        || Stream.concat(byName.values().stream(), byPrefix.stream())
            .anyMatch(
                grant ->
                    grant.getResource() == Resource.TOPIC
                        && implies(grant.getRight(), Right.WRITE));
  }

  private boolean holds(Resource resource, String name, Predicate<Right> enough) {
    for (Grant grant : byName.get(name)) {
      if (grant.getResource() == resource && enough.test(grant.getRight())) {
        return true;
      }
    }
    for (Grant grant : byPrefix) {
      if (grant.getResource() == resource
          && name.startsWith(grant.getName())
          && enough.test(grant.getRight())) {
        return true;
      }
    }
    return false;
  }

  private static boolean implies(Right held, Right wanted) {
    return held == wanted || held == Right.ADMIN;
  }
}
