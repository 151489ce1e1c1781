package dev.quorumlog.broker.server;

import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.ListenerSettings;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.guard.Guard;
import dev.quorumlog.broker.service.security.Accounts;
import dev.quorumlog.broker.service.security.Lock;
import dev.quorumlog.broker.service.security.Passwords;
import dev.quorumlog.broker.service.security.SignIns;
import dev.quorumlog.broker.service.security.Tls;
import dev.quorumlog.broker.service.security.UnusableKeysException;
import dev.quorumlog.broker.transport.peer.Sockets;
import dev.quorumlog.v1.CertificateStatus;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's keys, users and passwords, put together for its listeners. */
final class Locks implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(Locks.class);

  private final Tls tls;
  private final Accounts accounts;
  private final Passwords passwords;
  private final Map<ListenerName, SignIns> signIns = new HashMap<>();
  private final ScheduledExecutorService keyWatch =
      Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("keys", true));

  /** Throws {@link StartupException} if the keys cannot be used. */
  Locks(NodeSettings node, Supplier<String> clusterId) {
    SecuritySettings settings = node.security();
    accounts = new Accounts(settings, System::nanoTime);
    try {
      tls = Tls.load(settings, node.voters().values(), accounts::holdsClusterAction);
    } catch (UnusableKeysException e) {
      throw new StartupException(e.getMessage(), e);
    }
    if (!tls.certificates().isEmpty()) {
      watchKeys();
    }
    passwords = new Passwords(settings, accounts, clusterId);
    settings.listeners().stream()
        .filter(ListenerSettings::namesUsers)
        .forEach(listener -> signIns.put(listener.name(), new SignIns(listener, passwords)));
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

  Lock of(ListenerName listener) {
    return new Lock(tls.server(listener), signIns.get(listener));
  }

  List<CertificateStatus> certificates() {
    return tls.certificates();
  }

  Sockets forPeers(Sockets plain) {
    return plain.with(tls);
  }

  @Override
  public void close() {
    keyWatch.shutdownNow();
    passwords.close();
    signIns.values().forEach(SignIns::close);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // It ends with its executor.
  private void watchKeys() {
    keyWatch.scheduleWithFixedDelay(
        () -> {
          try {
            tls.reload();
          } catch (RuntimeException e) {
            log.error("The key stores could not be read again; the old ones stay in use", e);
          }
        },
        1,
        1,
        TimeUnit.SECONDS);
  }
}
