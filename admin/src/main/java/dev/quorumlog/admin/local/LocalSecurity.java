package dev.quorumlog.admin.local;

import dev.quorumlog.admin.command.Secrets;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;

/**
 * Keys and passwords. An authority signs one certificate, which all nodes share, and is deleted.
 */
final class LocalSecurity {
  private static final String NEW_KEY =
      "-genkeypair -keyalg EC -groupname secp256r1 -startdate -1d -validity 3650 ";
  private static final String MODULES = "sasl.jaas.config=org.apache.kafka.common.security.";

  private final String storePassword = Secrets.newPassword();
  private final Path store;

  private LocalSecurity(Path store) {
    this.store = store;
  }

  /** Writes the keys and the client's settings, and returns the nodes' settings. */
  static List<String> setUp(ClusterFiles files) throws IOException {
    var keys = new LocalSecurity(files.directory().resolve("node.p12"));
    Path authority = files.directory().resolve("ca.pem");
    keys.make(authority);
    String password = Secrets.newPassword();
    ClusterFiles.write(
        files.clientSettings(),
        Stream.empty(),
        List.of(
            "security.protocol=SASL_SSL",
            "ssl.truststore.type=PEM",
            "ssl.truststore.location=" + authority,
            "sasl.mechanism=SCRAM-SHA-256",
            MODULES
                + "scram.ScramLoginModule required username=\"admin\" password=\"%s\";"
                    .formatted(password)));
    return List.of(
        "listener.security.protocol.map=KAFKA:SASL_SSL,GRPC:SASL_SSL,HTTP:SASL_SSL,PEER:SSL",
        "ssl.keystore.type=PKCS12",
        "ssl.keystore.location=" + keys.store,
        "ssl.keystore.password=" + keys.storePassword,
        "ssl.truststore.type=PEM",
        "ssl.truststore.location=" + authority,
        "ssl.peer.subject.pattern=CN=localhost",
        "super.users=User:admin",
        MODULES + "plain.PlainLoginModule required user_admin=\"" + password + "\";");
  }

  private void make(Path authority) throws IOException {
    Files.deleteIfExists(store);
    keytool(
        NEW_KEY + "-alias ca -ext bc:critical=ca:true -ext ku:critical=keyCertSign",
        "-dname",
        "CN=quorumlog local authority " + HexFormat.of().toHexDigits(new SecureRandom().nextInt()));
    keytool(
        NEW_KEY
            + "-alias node -signer ca -dname CN=localhost -ext san=dns:localhost,ip:127.0.0.1"
            + " -ext eku=serverAuth,clientAuth");
    keytool("-exportcert -alias ca -rfc", "-file", authority.toString());
    keytool("-delete -alias ca");
    Files.setPosixFilePermissions(authority, PosixFilePermissions.fromString("rw-r--r--"));
  }

  private void keytool(String words, String... more) throws IOException {
    Path keytool = Path.of(System.getProperty("java.home"), "bin", "keytool");
    if (!Files.isExecutable(keytool)) {
      throw ClusterFiles.failure("--secure needs the JDK's keytool, and %s is not there.", keytool);
    }
    String flags = " -J-XX:TieredStopAtLevel=1 -storetype PKCS12 -storepass:env STORE_PASSWORD";
    var arguments = new ArrayList<>(List.of((words + flags).split(" ", -1)));
    arguments.addAll(List.of("-keystore", store.toString()));
    arguments.addAll(List.of(more));
    // It reports errors on stdout.
    ProcessBuilder program =
        Programs.attached(keytool.toString(), arguments)
            .redirectOutput(ProcessBuilder.Redirect.PIPE)
            .redirectErrorStream(true);
    program.environment().put("STORE_PASSWORD", storePassword);
    Programs.Exit exit = Programs.run(program);
    if (!exit.succeeded()) {
      throw ClusterFiles.failure("keytool failed: %s", exit.errors());
    }
  }
}
