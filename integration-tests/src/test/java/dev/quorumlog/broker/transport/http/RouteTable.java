package dev.quorumlog.broker.transport.http;

import com.google.common.reflect.Reflection;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.metrics.Timings;
import dev.quorumlog.broker.service.security.Lock;
import dev.quorumlog.broker.transport.descriptors.Connections;
import dev.quorumlog.broker.transport.descriptors.DescriptorBudget;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Lets tests in other packages go through every route that the HTTP listener has. */
public final class RouteTable {
  private RouteTable() {}

  /** Each as "GET /topics/{topic}". */
  public static List<String> all() {
    NodeSettings settings =
        NodeSettings.load(
            Optional.empty(), Map.of(), Map.of("broker.id", "1", "log.dirs", "unused"));
    try (var listener =
        new HttpListener(
            Reflection.newProxy(Api.class, (api, method, arguments) -> null),
            new Timings(),
            new Connections(settings, new DescriptorBudget(1024)),
            settings,
            new Lock(null, null))) {
      return listener.routes();
    }
  }
}
