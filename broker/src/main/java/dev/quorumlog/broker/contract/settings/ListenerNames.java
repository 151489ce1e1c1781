package dev.quorumlog.broker.contract.settings;

import com.google.common.base.Enums;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;

/**
 * Which listener a name in one node's settings stands for.
 *
 * @param controllers Kafka's listeners for its controllers. The first is PEER here.
 * @param betweenBrokers the name of the listener over which Kafka would replicate; may be empty
 */
record ListenerNames(List<String> controllers, String betweenBrokers) {
  static ListenerNames of(Function<Setting, String> values) {
    String named = values.apply(Setting.INTER_BROKER_LISTENER);
    return new ListenerNames(
        Text.items(capitals(values.apply(Setting.CONTROLLER_LISTENERS))),
        named.isEmpty() ? values.apply(Setting.INTER_BROKER_PROTOCOL) : named);
  }

  ListenerName resolve(String typed) {
    String name = capitals(typed);
    if (controllers.indexOf(name) == 0 || (name.equals("CONTROLLER") && !isSpare(name))) {
      return ListenerName.PEER;
    }
    return name.equals("PLAINTEXT") ? ListenerName.KAFKA : new ListenerName(name);
  }

  /** A further listener for Kafka's controllers, which must not be opened to clients. */
  boolean isSpare(String typed) {
    return controllers.indexOf(capitals(typed)) > 0;
  }

  static Optional<Protocol> protocol(String typed) {
    return Enums.getIfPresent(Protocol.class, capitals(typed)).toJavaUtil();
  }

  private static String capitals(String typed) {
    return Text.key(typed).toUpperCase(Locale.ROOT);
  }
}
