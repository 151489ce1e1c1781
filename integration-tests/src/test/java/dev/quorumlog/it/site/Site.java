package dev.quorumlog.it.site;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;

import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Node;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;

/** Three nodes from {@code site.properties}, and the settings of their clients. */
final class Site {
  final Cluster cluster;
  private final Path directory;
  private final Map<Integer, String> outside = new HashMap<>();

  Site(Cluster cluster, Path directory, Authority authority) {
    this.cluster = cluster;
    this.directory = directory;
    var file = new Properties();
    Io.run(() -> file.load(Site.class.getResourceAsStream("/site.properties")));
    Io.run(() -> Files.writeString(directory.resolve("password"), Authority.PASSWORD + "\n"));
    trust(authority.pem());
    for (Node node : cluster.nodes()) {
      file.forEach((key, value) -> node.set((String) key, value));
      String bound = cluster.spareAddress();
      outside.put(node.id(), bound.replace("127.0.0.1", "localhost"));
      install(node, authority.brokers());
      node.set(
              "listeners",
              "INSIDE://%s,OUTSIDE://%s,CONTROLLER://%s,GRPC://%s,HTTP://%s"
                  .formatted(
                      node.kafkaAddress(),
                      bound,
                      node.peerAddress(),
                      node.grpcAddress(),
                      node.httpAddress()))
          .set("advertised.listeners", "OUTSIDE://" + outside.get(node.id()))
          .set("ssl.keystore.location", keyStore(node))
          .set("ssl.keystore.password", "${vault:" + directory + ":password}")
          .set("ssl.truststore.location", directory.resolve("trusted.pem"))
          // Only for the test's own look at the cluster, over gRPC and HTTP.
          .set("super.users", file.get("super.users") + ";User:ANONYMOUS");
    }
  }

  Path keyStore(Node node) {
    return directory.resolve("node-" + node.id() + ".p12");
  }

  void install(Node node, Path store) {
    Io.run(() -> Files.copy(store, keyStore(node), REPLACE_EXISTING));
  }

  /** Replaces the nodes' trust store. */
  void trust(String pem) {
    Io.run(() -> Files.writeString(directory.resolve("trusted.pem"), pem));
  }

  /** The operator, who signs in with a certificate. */
  Map<String, Object> inside(Authority signer, String trusted) {
    Map<String, Object> settings = client(cluster.kafkaBootstrap(), "SSL", trusted);
    settings.put("ssl.keystore.type", "PKCS12");
    settings.put("ssl.keystore.location", signer.operator().toString());
    settings.put("ssl.keystore.password", Authority.PASSWORD);
    return settings;
  }

  /** A user whose password is its name. */
  Map<String, Object> outside(String user, String trusted) {
    Map<String, Object> settings = client(outside.get(1), "SASL_SSL", trusted);
    settings.put("sasl.mechanism", "SCRAM-SHA-512");
    settings.put(
        "sasl.jaas.config",
        "org.apache.kafka.common.security.scram.ScramLoginModule required username=\"%s\" password=\"%s\";"
            .formatted(user, user));
    return settings;
  }

  Path save(Map<String, Object> settings) {
    var file = new Properties();
    file.putAll(settings);
    Path path = Io.get(() -> Files.createTempFile(directory, "client", ".properties"));
    Io.run(
        () -> {
          try (var out = Files.newOutputStream(path)) {
            file.store(out, null);
          }
        });
    return path;
  }

  private static Map<String, Object> client(String bootstrap, String protocol, String trusted) {
    return new HashMap<>(
        Map.of(
            "bootstrap.servers", bootstrap,
            "security.protocol", protocol,
            "ssl.truststore.type", "PEM",
            "ssl.truststore.certificates", trusted));
  }
}
