package dev.quorumlog.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.OutputStream;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SecurityTest {
  @TempDir Path directory;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      security.protocol=TLS|must be PLAINTEXT, SSL
      sasl.password=hunter2|no security.protocol
      Security.Protocol=sasl_ssl|SASL needs a user
      security.protocol=SASL_SSL&sasl.jaas.config=M required password="hunter2";|SASL needs a user
      security.protocol=SASL_SSL&sasl.mechanism=GSSAPI|must be PLAIN, SCRAM
      security.protocol=SASL_PLAINTEXT&sasl.mechanism=SCRAM-SHA-256|the password itself is sent
      security.protocol=SSL&ssl.truststore.location=DIR/missing|no such file
      security.protocol=SSL&ssl.truststore.location=DIR/store&ssl.truststore.password=hunter2|ssl.truststore.password is wrong
      security.protocol=SSL&ssl.truststore.location=DIR/store|shows no certificate
      security.protocol=SSL&ssl.truststore.certificates=hunter2|shows no certificate
      """)
  void keysThatCannotWorkAreRefusedWithTheCauseAndNoSecret(String lines, String cause)
      throws Exception {
    KeyStore empty = KeyStore.getInstance("PKCS12");
    empty.load(null, null);
    try (OutputStream out = Files.newOutputStream(directory.resolve("store"))) {
      empty.store(out, "another".toCharArray());
    }
    Properties keys = new Properties();
    keys.load(new StringReader(lines.replace("DIR", directory.toString()).replace('&', '\n')));

    assertThatThrownBy(() -> ConnectionSettings.of("127.0.0.1:1").withSecurity(keys))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(cause)
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void anAuthorityIsReadHoweverItsLinesEnd() throws Exception {
    var jdk = TrustManagerFactory.getInstance("PKIX");
    jdk.init((KeyStore) null);
    byte[] any =
        ((X509TrustManager) jdk.getTrustManagers()[0]).getAcceptedIssuers()[0].getEncoded();
    String pem =
        "-----BEGIN CERTIFICATE-----\n%s\n-----END CERTIFICATE-----\n"
            .formatted(Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(any));

    for (String end : List.of("\n", "\r\n", "\r", " \n", "\n  ")) {
      Path file = Files.writeString(directory.resolve("ca.pem"), pem.replace("\n", end));

      assertThat(
              TlsStores.contextFor(Map.of("ssl.truststore.location", file.toString())).isClient())
          .isTrue();
    }
  }
}
