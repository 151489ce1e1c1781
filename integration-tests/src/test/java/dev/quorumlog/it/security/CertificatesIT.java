package dev.quorumlog.it.security;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.net.HostAndPort;
import dev.quorumlog.it.cli.Shell;
import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cli.Result;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.io.OutputStream;
import java.net.SocketException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.List;
import java.util.Properties;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocket;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** A broker that knows all its clients by their certificates, and has no authorizer set. */
@Slow
class CertificatesIT {
  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();
  private static final String PASSWORD = "hunter2";

  @TempDir private Path home;
  private Node node;

  @Test
  void aCertificateNamesAUserOnEachListenerAndNeverANode() throws Exception {
    keytool("-genkeypair -keyalg EC -alias ca -dname CN=ca -ext bc:c");
    keytool("-exportcert -rfc -alias ca -file " + home.resolve("ca.pem"));
    for (String subject : List.of("CN=node,O=shop", "CN=Ann,O=shop", "CN=unmapped")) {
      String name = subject.replaceAll("CN=|,.*", "");
      keytool(
          "-genkeypair -keyalg EC -signer ca -ext san=ip:127.0.0.1 -alias %s -dname %s"
              .formatted(name, subject));
      keytool(
          "-importkeystore -srcstorepass %s -srckeystore %s -srcalias %s -destkeystore %s"
              .formatted(PASSWORD, home.resolve("all.p12"), name, home.resolve(name + ".p12")));
    }
    Cluster cluster = CLUSTERS.create(Cluster.brokers(1));
    node = cluster.node(1);
    keys("node").forEach((key, value) -> node.set(key.toString(), value));
    node.set("listener.security.protocol.map", "KAFKA:SSL,GRPC:SSL,HTTP:SSL,PEER:SSL")
        .set("ssl.client.auth", "required")
        .set("ssl.principal.mapping.rules", "RULE:^CN=(.*?),.*$/$1/L")
        .set("super.users", "User:node");
    cluster.start(1);
    Patience.await("a topic").until(() -> as("node", "topic create orders").exitCode() == 0);
    as("node", "topic create pay").succeeded();
    as("node", "acl grant ann --read --write --topic orders").succeeded();

    Properties ann = client("Ann");
    ann.put("bootstrap.servers", node.kafkaAddress());
    try (var producer = new KafkaProducer<>(ann, new StringSerializer(), new StringSerializer())) {
      producer.send(new ProducerRecord<>("orders", "x")).get();
      assertThatThrownBy(() -> producer.send(new ProducerRecord<>("pay", "x")).get())
          .hasCauseInstanceOf(TopicAuthorizationException.class);
    }
    assertThat(as("Ann", "topic list").succeeded().lines()).containsExactly("orders");
    assertThat(topicsOverHttp("Ann").body()).isEqualTo("[\"orders\"]");
    assertThat(topicsOverHttp("unmapped").statusCode()).isEqualTo(401);
    assertThat(as("unmapped", "topic list").exitedWith(1).err())
        .contains("makes no user of 'CN=unmapped'");
    assertThat(as("", "topic list").exitedWith(1).err()).contains("ssl.keystore.location");

    assertThat(isTakenAsANode("node")).isTrue();
    assertThat(isTakenAsANode("Ann")).isFalse();
    as("node", "acl allow ann cluster-action --cluster").succeeded();
    assertThat(isTakenAsANode("Ann")).isTrue();
  }

  /** An HTTP/2 server speaks first, once it has accepted the certificate. */
  private boolean isTakenAsANode(String name) throws Exception {
    int port = HostAndPort.fromString(node.peerAddress()).getPort();
    try (var socket = (SSLSocket) tls(name).getSocketFactory().createSocket("127.0.0.1", port)) {
      var parameters = socket.getSSLParameters();
      parameters.setApplicationProtocols(new String[] {"h2"});
      socket.setSSLParameters(parameters);
      socket.setSoTimeout((int) Patience.LIMIT.toMillis());
      return socket.getInputStream().read() >= 0;
    } catch (SSLException | SocketException refused) {
      return false;
    }
  }

  private HttpResponse<String> topicsOverHttp(String name) throws Exception {
    return HttpClient.newBuilder()
        .version(HttpClient.Version.HTTP_1_1)
        .proxy(HttpClient.Builder.NO_PROXY)
        .sslContext(tls(name))
        .build()
        .send(
            HttpRequest.newBuilder(URI.create("https://" + node.httpAddress() + "/topics")).build(),
            HttpResponse.BodyHandlers.ofString());
  }

  private SSLContext tls(String name) throws Exception {
    var own = KeyManagerFactory.getInstance("SunX509");
    own.init(
        KeyStore.getInstance(home.resolve(name + ".p12").toFile(), PASSWORD.toCharArray()),
        PASSWORD.toCharArray());
    var builder = SslContextBuilder.forClient().sslProvider(SslProvider.JDK).keyManager(own);
    return ((JdkSslContext) builder.trustManager(home.resolve("ca.pem").toFile()).build())
        .context();
  }

  private Result as(String name, String command) throws IOException {
    Path file = home.resolve("client.properties");
    try (OutputStream out = Files.newOutputStream(file)) {
      client(name).store(out, null);
    }
    return Cli.against(node.grpcAddress()).run((command + " --command-config " + file).split(" "));
  }

  private Properties client(String name) {
    Properties keys = keys(name);
    keys.put("security.protocol", "SSL");
    return keys;
  }

  /** With no certificate if the name is empty. */
  private Properties keys(String name) {
    var keys = new Properties();
    keys.put("ssl.truststore.type", "PEM");
    keys.put("ssl.truststore.location", home.resolve("ca.pem").toString());
    if (!name.isEmpty()) {
      keys.put("ssl.keystore.type", "PKCS12");
      keys.put("ssl.keystore.location", home.resolve(name + ".p12").toString());
      keys.put("ssl.keystore.password", PASSWORD);
    }
    return keys;
  }

  private void keytool(String words) {
    String store = words.contains("-destkeystore") ? "" : " -keystore " + home.resolve("all.p12");
    new Shell(home)
        .run(
            "%s -J-XX:TieredStopAtLevel=1 %s -storepass %s%s"
                .formatted(Checkout.java().resolveSibling("keytool"), words, PASSWORD, store)
                .split(" "))
        .succeeded();
  }
}
