package dev.quorumlog.broker.runtime;

import dev.quorumlog.broker.api.Api;
import dev.quorumlog.broker.api.Guard;
import dev.quorumlog.broker.peer.Sockets;
import dev.quorumlog.broker.security.Accounts;
import dev.quorumlog.broker.security.Lock;
import dev.quorumlog.broker.security.Passwords;
import dev.quorumlog.broker.security.Tls;
import dev.quorumlog.broker.security.UnusableKeysException;
import dev.quorumlog.broker.settings.Door;
import dev.quorumlog.broker.settings.SecuritySettings;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's keys, users and passwords, put together for its listeners. */
final class Locks implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(Locks.class);

  private final SecuritySettings settings;
  private final Tls tls;
  private final Accounts accounts;
  private final Passwords passwords;

  /** Throws {@link StartupException} if the keys cannot be used. */
  Locks(SecuritySettings settings, Supplier<String> clusterId) {
    this.settings = settings;
    try {
      tls = Tls.load(settings);
    } catch (UnusableKeysException e) {
      throw new StartupException(e.getMessage(), e);
    }
    accounts = new Accounts(settings, System::nanoTime);
    passwords = new Passwords(settings, accounts, clusterId);
    if (settings.checksRights()) {
      log.info("Rights are checked; the super users are {}", settings.superUsers());
    }
  }

  Accounts accounts() {
    return accounts;
  }

  Api guard(Guard.Unguarded node) {
    return new Guard(node, accounts, passwords);
  }

  Lock of(Door door) {
    return new Lock(tls.server(door), settings.protocol(door).hasSignIn() ? passwords : null);
  }

  Sockets forPeers(Sockets plain) {
    return plain.with(tls);
  }

  @Override
  public void close() {
    passwords.close();
  }
}
