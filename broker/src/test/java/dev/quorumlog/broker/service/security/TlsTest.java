package dev.quorumlog.broker.service.security;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.net.HostAndPort;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.SaslSettings;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.AlgorithmParameters;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import javax.crypto.Cipher;
import javax.crypto.EncryptedPrivateKeyInfo;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TlsTest {
  private static final char[] PASSWORD = "hunter2".toCharArray();

  @TempDir static Path directory;
  private static KeyStore made;

  @BeforeAll
  static void makeKeys() throws Exception {
    keytool("ca", "-ext", "bc:c");
    keytool("node", "-signer", "ca", "-ext", "san=dns:localhost");
    keytool("other", "-signer", "ca", "-ext", "san=dns:localhost");
    keytool("web", "-signer", "ca", "-ext", "san=dns:*.shop.example,ip:::7");
    keytool("bare", "-signer", "ca");
    keytool("client", "-signer", "ca", "-ext", "eku=clientAuth");
    keytool("expired", "-startdate", "-200d");
    made = KeyStore.getInstance(directory.resolve("made").toFile(), PASSWORD);
    Files.writeString(directory.resolve("ca.pem"), certificate("ca"));
  }

  @Test
  void nodesMeetWhateverFormatTheirKeysAreIn() throws Exception {
    String pem = pem("node");
    Tls first =
        load(
            Map.of(
                "ssl.keystore.key",
                key("node"),
                "ssl.keystore.certificate.chain",
                certificate("node")));

    for (Map<String, String> keys :
        List.of(
            store("JKS"),
            store("PKCS12"),
            pemFile(pem.getBytes(UTF_8)),
            pemFile(("\uFEFF" + pem.replace("\n", "\r\n")).getBytes(UTF_8)),
            pemFile(pem.getBytes(UTF_16)),
            with(
                pemFile((encryptedKey() + certificate("node")).getBytes(UTF_8)),
                "ssl.key.password",
                "hunter2"))) {
      assertThat(meet(load(keys).toPeers(), "localhost", first)).as("%s", keys).isEmpty();
    }
  }

  @Test
  void aNodeTakesOnlyCertificatesOfItsAuthorityWithTheRightSubjectAndHost() throws Exception {
    Tls node =
        load(with(pemFile(pem("node").getBytes(UTF_8)), "ssl.peer.subject.pattern", "CN=no.e"));
    Tls other = load(pemFile(pem("other").getBytes(UTF_8)));
    SslContextBuilder stranger =
        SslContextBuilder.forClient().trustManager(directory.resolve("ca.pem").toFile());

    assertThat(meet(node.toPeers(), "localhost", node)).isEmpty();
    assertThat(meet(other.toPeers(), "localhost", node)).contains("'CN=other' does not match");
    assertThat(meet(node.toPeers(), "localhost", other)).contains("'CN=other' does not match");
    assertThat(meet(node.toPeers(), "elsewhere", node)).contains("elsewhere");
    assertThat(meet(stranger.build(), "localhost", node)).containsIgnoringCase("certificate");
    assertThat(
            meet(
                stranger
                    .keyManager(
                        (PrivateKey) made.getKey("expired", PASSWORD),
                        (X509Certificate) made.getCertificate("expired"))
                    .build(),
                "localhost",
                node))
        .containsIgnoringCase("certificate");
  }

  @Test
  void onceClientsHaveCertificatesOnlyNamedOnesAreNodes() throws Exception {
    Map<String, String> strict =
        with(pemFile(pem("node").getBytes(UTF_8)), "ssl.client.auth", "required");
    refused(strict, "'User:CN=node' is not in super.users");
    strict = with(strict, "ssl.principal.mapping.rules", "RULE:^CN=(.*)$/$1/");
    strict = with(strict, "super.users", "User:node");
    Tls other = load(pemFile(pem("other").getBytes(UTF_8)));

    assertThat(meet(load(strict).toPeers(), "localhost", load(strict))).isEmpty();
    assertThat(meet(other.toPeers(), "localhost", load(strict))).contains("'User:other' is not");
    assertThat(meet(other.toPeers(), "localhost", load(strict, "other"::equals))).isEmpty();
  }

  @Test
  void aClusterThatNamesNoNodesKeepsThemButTakesNoClientsCertificate() throws Exception {
    Tls node = load(with(pemFile(pem("node").getBytes(UTF_8)), "super.users", "User:admin"));
    SslContext client =
        SslContextBuilder.forClient()
            .trustManager(directory.resolve("ca.pem").toFile())
            .keyManager(
                (PrivateKey) made.getKey("client", PASSWORD),
                (X509Certificate) made.getCertificate("client"))
            .build();

    assertThat(meet(load(pemFile(pem("other").getBytes(UTF_8))).toPeers(), "localhost", node))
        .isEmpty();
    assertThat(meet(client, "localhost", node)).contains("only for clients");
  }

  @ParameterizedTest
  @CsvSource({
    "web, a.shop.example, true",
    "web, A.Shop.Example, true",
    "web, 0:0::7, true",
    "web, ::8, false",
    "web, shop.example, false",
    "web, a.b.shop.example, false",
    "web, a.shop-example, false",
    "web, web, false",
    "bare, bare, true",
    "bare, bare.example, false"
  })
  void whereNoNodeIsNamedAServerIsOneOnlyWhileANodeIsAtItsHost(
      String alias, String host, boolean isValidThere) throws Exception {
    Tls node = load(pemFile(pem("node").getBytes(UTF_8)));
    Tls caller = load(pemFile(pem(alias).getBytes(UTF_8)));
    assertThat(meet(caller.toPeers(), "localhost", node)).contains("for no host of a voter");

    node.nodeHosts().put(4, at(host));
    assertThat(meet(caller.toPeers(), "localhost", node).isEmpty()).isEqualTo(isValidThere);
    assertThat(meet(node.toPeers(), host, caller).isEmpty())
        .as("the JDK's verdict, when that host is dialed")
        .isEqualTo(isValidThere);
  }

  @ParameterizedTest
  @CsvSource({"*, node, false", "a.*, a.b, false", "node*.shop, node1.shop, true"})
  void aStarStandsOnlyInTheFirstOfSeveralLabels(String name, String host, boolean covers) {
    assertThat(NodeHosts.covers(name, host)).isEqualTo(covers);
  }

  @ParameterizedTest
  @ValueSource(strings = {"TLSv1.2", "TLSv1.3"})
  void aNodeThatHasLeftCannotResumeItsSession(String version) throws Exception {
    Tls node = load(with(pemFile(pem("node").getBytes(UTF_8)), "ssl.enabled.protocols", version));
    SslContext caller = load(pemFile(pem("bare").getBytes(UTF_8))).toPeers();
    node.nodeHosts().put(4, at("bare"));
    assertThat(meet(caller, "localhost", node)).isEmpty();

    node.nodeHosts().remove(4);

    assertThat(meet(caller, "localhost", node)).contains("for no host of a voter");
  }

  @Test
  void aNodeOnANewHostJoinsOnceItIsNamed() throws Exception {
    Map<String, String> keys = pemFile(pem("node").getBytes(UTF_8));
    SslContext joining = load(pemFile(pem("web").getBytes(UTF_8))).toPeers();

    assertThat(meet(joining, "localhost", load(keys))).contains("'User:CN=web' cluster-action");
    assertThat(meet(joining, "localhost", load(keys, "CN=web"::equals))).isEmpty();
    assertThat(meet(joining, "localhost", load(with(keys, "super.users", "User:CN=web"))))
        .isEmpty();
  }

  @Test
  void keysThatCannotWorkAreRefusedWithTheCause() throws Exception {
    refused(
        with(store("PKCS12"), "ssl.keystore.password", "hunter3"),
        "ssl.keystore.password is wrong");
    refused(with(store("JKS"), "ssl.key.password", "hunter3"), "ssl.key.password is wrong");
    refused(
        with(store("JKS"), "ssl.keystore.location", directory.resolve("none").toString()),
        "no such file");
    refused(
        with(pemFile(pem("node").getBytes(UTF_8)), "ssl.keystore.type", "JKS"),
        "set ssl.keystore.type=PEM");
    refused(pemFile(certificate("node").getBytes(UTF_8)), "no private key");
    refused(pemFile(pem("node").replace("PRIVATE", "EC PRIVATE").getBytes(UTF_8)), "PKCS #8");
    refused(
        pemFile((encryptedKey() + certificate("node")).getBytes(UTF_8)),
        "ssl.key.password is wrong or missing");
    refused(
        pemFile((key("other") + certificate("node")).getBytes(UTF_8)),
        "not that of the first certificate");
    refused(pemFile(pem("expired").getBytes(UTF_8)), "valid only from");
    refused(with(store("JKS"), "ssl.peer.subject.pattern", "CN=x"), "would refuse its certificate");
  }

  @Test
  void aChangedStoreIsUsedOnceItIsWholeAndABadOneLeavesTheOld() throws Exception {
    Map<String, String> keys = pemFile(pem("node").getBytes(UTF_8));
    Path file = Path.of(keys.get("ssl.keystore.location"));
    Tls node = load(keys);
    SslContext dialing = node.toPeers();
    Tls onlyOther =
        load(with(pemFile(pem("other").getBytes(UTF_8)), "ssl.peer.subject.pattern", "CN=other"));
    assertThat(meet(dialing, "localhost", onlyOther)).isNotEmpty();

    Files.writeString(file, pem("other"));
    node.reload();
    assertThat(meet(dialing, "localhost", onlyOther)).as("may be half written").isNotEmpty();
    node.reload();
    assertThat(meet(dialing, "localhost", onlyOther)).isEmpty();

    Files.writeString(file, pem("expired"));
    node.reload();
    node.reload();
    assertThat(meet(dialing, "localhost", onlyOther)).isEmpty();
    assertThat(node.certificates().get(0).getReloadFailure()).contains("valid only from");
  }

  private static void refused(Map<String, String> keys, String cause) {
    assertThatThrownBy(() -> load(keys))
        .isInstanceOf(UnusableKeysException.class)
        .hasMessageContaining(cause)
        .hasMessageNotContaining("hunter");
  }

  /** Why a handshake with the node's PEER listener failed; empty if it did not. */
  private static String meet(SslContext caller, String host, Tls node) {
    SslHandler client = caller.newHandler(ByteBufAllocator.DEFAULT, host, 1);
    SslHandler server = node.server(ListenerName.PEER).newHandler(ByteBufAllocator.DEFAULT);
    List<EmbeddedChannel> ends = List.of(new EmbeddedChannel(client), new EmbeddedChannel(server));
    try {
      for (int turn = 0; turn < 8; turn++) {
        EmbeddedChannel from = ends.get(turn % 2);
        while (!from.outboundMessages().isEmpty()) {
          ends.get(1 - turn % 2).writeInbound(from.<Object>readOutbound());
        }
      }
      return client.handshakeFuture().isSuccess() && server.handshakeFuture().isSuccess()
          ? ""
          : "unfinished";
    } catch (DecoderException e) {
      return e.getMessage();
    } finally {
      ends.forEach(
          end -> {
            end.releaseInbound();
            end.releaseOutbound();
          });
    }
  }

  private static Tls load(Map<String, String> keys) {
    return load(keys, name -> false);
  }

  private static Tls load(Map<String, String> keys, Predicate<String> holdsClusterAction) {
    var settings =
        new HashMap<>(
            Map.of(
                "listener.security.protocol.map",
                "PEER:SSL",
                "ssl.truststore.type",
                "PEM",
                "ssl.truststore.location",
                directory.resolve("ca.pem").toString()));
    settings.putAll(keys);
    return Tls.load(SaslSettings.with(settings), List.of(at("localhost")), holdsClusterAction);
  }

  private static HostAndPort at(String host) {
    return HostAndPort.fromParts(host, 1);
  }

  private static Map<String, String> with(Map<String, String> keys, String key, String value) {
    var more = new HashMap<>(keys);
    more.put(key, value);
    return more;
  }

  private static Map<String, String> store(String type) throws Exception {
    KeyStore store = KeyStore.getInstance(type);
    store.load(null, null);
    store.setKeyEntry(
        "node", made.getKey("node", PASSWORD), PASSWORD, made.getCertificateChain("node"));
    Path file = directory.resolve(type);
    try (OutputStream out = Files.newOutputStream(file)) {
      store.store(out, PASSWORD);
    }
    return Map.of(
        "ssl.keystore.type",
        type,
        "ssl.keystore.location",
        file.toString(),
        "ssl.keystore.password",
        "hunter2");
  }

  private static Map<String, String> pemFile(byte[] content) throws IOException {
    return Map.of(
        "ssl.keystore.type",
        "PEM",
        "ssl.keystore.location",
        Files.write(Files.createTempFile(directory, "key", ".pem"), content).toString());
  }

  private static String pem(String alias) throws Exception {
    return key(alias) + certificate(alias);
  }

  private static String key(String alias) throws Exception {
    return block("PRIVATE KEY", made.getKey(alias, PASSWORD).getEncoded());
  }

  private static String certificate(String alias) throws Exception {
    return block("CERTIFICATE", made.getCertificate(alias).getEncoded());
  }

  /** In PBES2, as OpenSSL writes it. */
  private static String encryptedKey() throws Exception {
    String algorithm = "PBEWithHmacSHA256AndAES_256";
    Cipher cipher = Cipher.getInstance(algorithm);
    cipher.init(
        Cipher.ENCRYPT_MODE,
        SecretKeyFactory.getInstance(algorithm).generateSecret(new PBEKeySpec(PASSWORD)));
    AlgorithmParameters parameters = AlgorithmParameters.getInstance("PBES2");
    parameters.init(cipher.getParameters().getEncoded());
    return block(
        "ENCRYPTED PRIVATE KEY",
        new EncryptedPrivateKeyInfo(
                parameters, cipher.doFinal(made.getKey("node", PASSWORD).getEncoded()))
            .getEncoded());
  }

  private static String block(String kind, byte[] bytes) {
    return "-----BEGIN %s-----\n%s\n-----END %s-----\n"
        .formatted(kind, Base64.getEncoder().encodeToString(bytes), kind);
  }

  private static void keytool(String alias, String... more) throws Exception {
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
                "-J-XX:TieredStopAtLevel=1",
                "-genkeypair",
                "-keyalg",
                "EC",
                "-keystore",
                directory.resolve("made").toString(),
                "-storetype",
                "JKS",
                "-storepass",
                "hunter2",
                "-keypass",
                "hunter2",
                "-alias",
                alias,
                "-dname",
                "CN=" + alias));
    command.addAll(List.of(more));
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
  }
}
