package dev.quorumlog.it.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Iterables;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.it.cli.Shell;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cli.Result;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Patience;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.netty.GrpcSslContexts;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.MetadataUtils;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.io.OutputStream;
import java.io.StringReader;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Properties;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;

/**
 * Two brokers from {@code scripts/cluster up --secure}, shared by the tests of this package. Beside
 * the administrator there are "nobody", with no rights, and "neighbour", with every right on topics
 * and groups other than the two secret ones.
 */
final class LockedCluster implements AutoCloseable {
  static final String PASSWORD = "correct-horse-battery";
  static final String SECRET_TOPIC = "secret-orders";
  static final String SECRET_GROUP = "secret-billing";

  final Path home = Files.createTempDirectory("quorumlog-locked").toRealPath();
  final Path directory = home.resolve("cluster");
  final Shell shell = new Shell(home);
  final int port;
  private final ServerSocket claim = claimPorts();
  private final List<ManagedChannel> channels = new ArrayList<>();

  LockedCluster() throws IOException {
    port = claim.getLocalPort() - 9;
    try {
      List<String> settings = new ArrayList<>(Issuer.settings(home.resolve("jwks.json")));
      // These tests show hundreds of wrong passwords, and would wait minutes for them.
      settings.add("connection.failed.authentication.delay.ms=0");
      settings.add("listener.name.kafka.scram-sha-256.connections.max.reauth.ms=2000");
      script(
              "up --secure --brokers 2 --port %d --set %s"
                  .formatted(port, String.join(" --set ", settings)))
          .succeeded();
      admin("topic create " + SECRET_TOPIC + " --replica-assignment 1:2");
      cli().stdin("secret-record").run(command("admin", "produce " + SECRET_TOPIC)).succeeded();
      admin(
          "consume " + SECRET_TOPIC + " --group " + SECRET_GROUP + " --from-beginning --until-end");
      addUser("nobody");
      addUser(
          "neighbour",
          "--admin --topic-prefix secret-orders. --topic secret --group-prefix secret-billing. --group secret");
    } catch (RuntimeException | AssertionError e) {
      close();
      throw e;
    }
  }

  /** A local cluster uses a few ports in each of four hundreds. The tenth marks them as taken. */
  private static ServerSocket claimPorts() throws IOException {
    for (int first = 21_000; first < 21_050; first += 10) {
      try {
        return new ServerSocket(first + 9, 1, InetAddress.getLoopbackAddress());
      } catch (BindException taken) {
        // Another build on this machine has this block.
      }
    }
    throw new IllegalStateException("The ports from 21000 are taken.");
  }

  int kafkaPort(int broker) {
    return port + broker - 1;
  }

  int grpcPort(int broker) {
    return kafkaPort(broker) + 100;
  }

  int httpPort(int broker) {
    return kafkaPort(broker) + 200;
  }

  int peerPort(int broker) {
    return kafkaPort(broker) + 300;
  }

  Result script(String arguments) {
    return shell.run(
        Stream.concat(
                Stream.of(Shell.script("cluster"), "--dir", directory.toString()),
                Stream.of(arguments.split(" ")))
            .toArray(String[]::new));
  }

  void addUser(String name, String... grants) {
    cli().stdin(PASSWORD + "\r\n").run(command("admin", "user create " + name)).succeeded();
    for (String grant : grants) {
      admin("acl grant " + name + " " + grant);
    }
  }

  String admin(String arguments) {
    return as("admin", arguments).succeeded().out();
  }

  Result as(String user, String arguments) {
    return cli().run(command(user, arguments));
  }

  Cli cli() {
    return Cli.against("127.0.0.1:" + grpcPort(1));
  }

  String[] command(String user, String arguments) {
    Path file =
        user.equals("admin")
            ? directory.resolve("client.properties")
            : save(properties(user, PASSWORD, "SCRAM-SHA-512"));
    return (arguments + " --command-config " + file).split(" ");
  }

  Path save(Properties properties) {
    return Io.get(
        () -> {
          Path file = Files.createTempFile(home, "client", ".properties");
          try (OutputStream out = Files.newOutputStream(file)) {
            properties.store(out, null);
          }
          return file;
        });
  }

  /** The file that the script wrote, as it is. */
  Properties adminProperties() {
    Properties properties = new Properties();
    Io.run(
        () ->
            properties.load(
                new StringReader(Files.readString(directory.resolve("client.properties")))));
    return properties;
  }

  Properties properties(String user, String password, String mechanism) {
    Properties properties = adminProperties();
    String module = mechanism.equals("PLAIN") ? "plain.PlainLoginModule" : "scram.ScramLoginModule";
    properties.put("sasl.mechanism", mechanism);
    properties.put(
        "sasl.jaas.config",
        "org.apache.kafka.common.security.%s required username=\"%s\" password=\"%s\";"
            .formatted(module, user, password));
    return properties;
  }

  ConnectionSettings connection(String user) {
    return ConnectionSettings.of("127.0.0.1:" + grpcPort(1))
        .withTimeout(Patience.LIMIT)
        .withSecurity(
            user.equals("admin") ? adminProperties() : properties(user, PASSWORD, "PLAIN"));
  }

  Path authority() {
    return directory.resolve("ca.pem");
  }

  SSLContext tls() {
    return Io.get(
        () ->
            ((JdkSslContext)
                    SslContextBuilder.forClient()
                        .sslProvider(SslProvider.JDK)
                        .trustManager(authority().toFile())
                        .build())
                .context());
  }

  /** With that Authorization header, or with none if it is empty. */
  ManagedChannel channel(int port, String authorization) {
    Metadata headers = new Metadata();
    if (!authorization.isEmpty()) {
      headers.put(
          Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), authorization);
    }
    channels.add(
        NettyChannelBuilder.forAddress("127.0.0.1", port)
            .proxyDetector(target -> null)
            .sslContext(
                Io.get(
                    () -> GrpcSslContexts.forClient().trustManager(authority().toFile()).build()))
            .intercept(MetadataUtils.newAttachHeadersInterceptor(headers))
            .build());
    return Iterables.getLast(channels);
  }

  static String basic(String user, String password) {
    return "Basic " + Base64.getEncoder().encodeToString((user + ":" + password).getBytes(UTF_8));
  }

  /** Headers that must not get anybody in. */
  static List<String> wrongHeaders() {
    return Stream.concat(
            Stream.of(
                "",
                basic("admin", "wrong"),
                basic("stranger", PASSWORD),
                basic("ANONYMOUS", ""),
                "Basic ???",
                "Bearer " + PASSWORD),
            Issuer.badTokens().stream().map("Bearer "::concat))
        .toList();
  }

  @Override
  public void close() throws IOException {
    channels.forEach(ManagedChannel::shutdownNow);
    script("down");
    claim.close();
    Io.deleteTree(home);
  }
}
