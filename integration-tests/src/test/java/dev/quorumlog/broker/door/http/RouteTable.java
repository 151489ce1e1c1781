package dev.quorumlog.broker.door.http;

import dev.quorumlog.broker.descriptors.Connections;
import dev.quorumlog.broker.descriptors.DescriptorBudget;
import dev.quorumlog.broker.metrics.Timings;
import dev.quorumlog.broker.security.Lock;
import dev.quorumlog.broker.settings.NodeSettings;
import java.util.List;
import java.util.Map;

/** Lets tests in other packages go through every route that the HTTP door has. */
public final class RouteTable {
  private RouteTable() {}

  /** Each as "GET /topics/{topic}". */
  public static List<String> all() {
    try (var door =
        new HttpDoor(
            null,
            new Timings(),
            new Connections(1, new DescriptorBudget(1024)),
            NodeSettings.of(Map.of("broker.id", "1", "log.dirs", "unused")),
            Lock.NONE)) {
      return door.routes();
    }
  }
}
