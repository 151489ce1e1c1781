package dev.quorumlog.it.benchmark;

import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Io;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** One self-signed certificate that every broker shows and everybody trusts. */
record Keys(Path store) {
  private static final String PASSWORD = "benchmark";

  static Keys make(Path directory) {
    Keys keys = new Keys(directory.resolve("node.p12"));
    String flags =
        "-genkeypair -keyalg EC -dname CN=localhost -ext san=ip:127.0.0.1 -storepass " + PASSWORD;
    List<String> command = new ArrayList<>();
    command.add(Checkout.java().resolveSibling("keytool").toString());
    command.addAll(List.of(flags.split(" ")));
    command.addAll(List.of("-keystore", keys.store.toString()));
    if (Io.get(() -> new ProcessBuilder(command).start().waitFor()) != 0) {
      throw new IllegalStateException("keytool failed: " + command);
    }
    return keys;
  }

  List<String> brokerSettings() {
    return Stream.of("ssl.keystore", "ssl.truststore")
        .flatMap(
            key ->
                Stream.of(
                    key + ".type=PKCS12",
                    key + ".location=" + store,
                    key + ".password=" + PASSWORD))
        .toList();
  }

  Map<String, Object> clientSettings() {
    return Map.of(
        "security.protocol",
        "SSL",
        "ssl.truststore.type",
        "PKCS12",
        "ssl.truststore.location",
        store.toString(),
        "ssl.truststore.password",
        PASSWORD);
  }
}
