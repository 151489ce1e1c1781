package dev.quorumlog.it.kit;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.opentest4j.TestAbortedException;

/**
 * Gives tests their clusters, ends them afterwards, and prints the nodes' last lines on a failure.
 *
 * <pre>{@code
 * @RegisterExtension static final TestClusters CLUSTERS = TestClusters.sharing(Cluster.brokers(3));
 *
 * Cluster cluster = CLUSTERS.shared();
 * }</pre>
 */
public final class TestClusters
    implements BeforeAllCallback, BeforeEachCallback, AfterEachCallback, AfterAllCallback {
  private static final int TAIL_LINES = 25;

  private final ClusterSpec sharedSpec;
  private final List<Cluster> own = new ArrayList<>();
  private Cluster shared;
  private String name = "cluster";

  /** For a class whose tests each start their own cluster. */
  public TestClusters() {
    this(null);
  }

  private TestClusters(ClusterSpec sharedSpec) {
    this.sharedSpec = sharedSpec;
  }

  public static TestClusters sharing(ClusterSpec spec) {
    return new TestClusters(spec);
  }

  /**
   * The class's cluster, started at first use. Nodes that an earlier test left stopped or paused
   * are back before the next begins.
   */
  public Cluster shared() {
    if (shared == null) {
      shared = sharedSpec.create(name);
      shared.startAll();
    }
    return shared;
  }

  /** Starts a cluster that ends with the current test. */
  public Cluster start(ClusterSpec spec) {
    return create(spec).startAll();
  }

  /** The same, with no node started yet. */
  public Cluster create(ClusterSpec spec) {
    Cluster cluster = spec.create(name);
    own.add(cluster);
    return cluster;
  }

  @Override
  public void beforeAll(ExtensionContext context) {
    name = context.getRequiredTestClass().getSimpleName();
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    if (shared != null) {
      shared.nodes().forEach(node -> node.note(context.getDisplayName()));
      shared.nodes().stream().filter(Node::isPaused).forEach(Node::resume);
      shared.startAll();
    }
  }

  @Override
  public void afterEach(ExtensionContext context) {
    showLogsOnFailure(context);
    own.forEach(Cluster::close);
    own.clear();
  }

  @Override
  public void afterAll(ExtensionContext context) {
    afterEach(context);
    if (shared != null) {
      shared.close();
      shared = null;
    }
  }

  private void showLogsOnFailure(ExtensionContext context) {
    Throwable thrown = context.getExecutionException().orElse(null);
    if (thrown != null && !(thrown instanceof TestAbortedException)) {
      List<Cluster> used = own.isEmpty() && shared != null ? List.of(shared) : own;
      used.forEach(cluster -> System.err.println(cluster.logTails(TAIL_LINES)));
    }
  }
}
