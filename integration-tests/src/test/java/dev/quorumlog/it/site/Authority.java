package dev.quorumlog.it.site;

import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Cli;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;

/** A certificate authority, with a key store for the brokers and one for their operator. */
record Authority(String name, String pem, Path brokers, Path operator) {
  static final String PASSWORD = "store-password";

  static Authority create(Path directory, String name, int days)
      throws IOException, GeneralSecurityException {
    Path all = directory.resolve(name + ".p12");
    generate(all, "ca", "CN=" + name, "-validity 3650 -ext bc:c");
    String signed = "-validity " + days + " -signer ca -ext san=dns:localhost,ip:127.0.0.1";
    generate(all, "broker", "CN=broker", signed);
    generate(all, "operator", "CN=operator,OU=platform", signed);
    KeyStore made = KeyStore.getInstance(all.toFile(), PASSWORD.toCharArray());
    String pem =
        "-----BEGIN CERTIFICATE-----\n%s\n-----END CERTIFICATE-----\n"
            .formatted(Base64.getEncoder().encodeToString(made.getCertificate("ca").getEncoded()));
    return new Authority(
        name,
        pem,
        extract(made, "broker", directory.resolve(name + "-broker.p12")),
        extract(made, "operator", directory.resolve(name + "-operator.p12")));
  }

  private static void generate(Path store, String alias, String subject, String more) {
    var command = new ArrayList<>(List.of(Checkout.java().resolveSibling("keytool").toString()));
    command.addAll(
        List.of(
            "-J-XX:TieredStopAtLevel=1 -genkeypair -keyalg EC -storepass %s -alias %s -dname %s %s"
                .formatted(PASSWORD, alias, subject, more)
                .split(" ")));
    command.addAll(List.of("-keystore", store.toString()));
    Cli.against("").fork(new ProcessBuilder(command)).succeeded();
  }

  private static Path extract(KeyStore made, String alias, Path file)
      throws IOException, GeneralSecurityException {
    char[] password = PASSWORD.toCharArray();
    KeyStore store = KeyStore.getInstance("PKCS12");
    store.load(null, null);
    store.setKeyEntry(
        alias, made.getKey(alias, password), password, made.getCertificateChain(alias));
    try (OutputStream out = Files.newOutputStream(file)) {
      store.store(out, password);
    }
    return file;
  }
}
