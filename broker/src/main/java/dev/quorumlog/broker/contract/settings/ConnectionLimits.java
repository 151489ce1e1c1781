package dev.quorumlog.broker.contract.settings;

import com.google.common.collect.ImmutableMap;
import com.google.common.primitives.Ints;
import java.util.function.Function;

/**
 * Limits that hold for all of a node's listeners for clients together.
 *
 * @param perHost exceptions to {@code perAddress}, by host name or address
 */
public record ConnectionLimits(
    int perAddress, ImmutableMap<String, Integer> perHost, int perSecond) {
  static ConnectionLimits of(Function<Setting, String> values, Problems problems) {
    ImmutableMap.Builder<String, Integer> perHost = ImmutableMap.builder();
    for (String item : Text.items(values.apply(Setting.CONNECTIONS_PER_HOST))) {
      int colon = item.lastIndexOf(':');
      Integer count = colon < 1 ? null : Ints.tryParse(item.substring(colon + 1).strip());
      if (count == null || count < 0) {
        problems.add(
            Setting.CONNECTIONS_PER_HOST.key(),
            "max.connections.per.ip.overrides cannot hold %s: write HOST:COUNT, such as 10.0.0.7:200."
                .formatted(Text.quote(item)));
      } else {
        perHost.put(item.substring(0, colon).strip(), count);
      }
    }
    var limits =
        new ConnectionLimits(
            Integer.parseInt(values.apply(Setting.CONNECTIONS_PER_ADDRESS)),
            perHost.buildKeepingLast(),
            Integer.parseInt(values.apply(Setting.CONNECTION_RATE)));
    if (limits.perAddress() == 0 && limits.perHost().isEmpty()) {
      problems.add(
          Setting.CONNECTIONS_PER_ADDRESS.key(),
          "max.connections.per.ip=0 would let nobody in. Name some hosts in max.connections.per.ip.overrides.");
    }
    return limits;
  }
}
