package dev.quorumlog.broker.server;

import dev.quorumlog.broker.contract.settings.ListenerSettings;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import dev.quorumlog.broker.service.security.Tls;
import dev.quorumlog.store.StoreFailedException;
import dev.quorumlog.store.StoreRefusedException;
import dev.quorumlog.store.rocks.RocksLogStore;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a broker as the whole job of this JVM. */
public final class BrokerProcess {
  private static final Logger log = LoggerFactory.getLogger(BrokerProcess.class);

  /** A disk that keeps destroying both copies of the index is not worth going on with. */
  private static final int MAX_REOPENINGS = 3;

  private BrokerProcess() {}

  /** What would keep a listener's TLS from starting, by the key at fault. */
  public static Map<String, String> tryKeys(SecuritySettings security, ListenerSettings listener) {
    return Tls.problems(security, listener);
  }

  /**
   * Runs the broker until SIGTERM or SIGINT, or until it cannot go on.
   *
   * @return the code to exit with: 0 after a clean stop, and 1 after a failure, which is logged
   * @throws StartupException if it refuses to start, or the cluster refuses it
   */
  public static int run(NodeSettings settings) {
    NettyDefaults.apply();
    inBackground(RocksLogStore::preload);
    Logging.forBroker();
    var stop = new CompletableFuture<Boolean>();
    var exitCode = new CompletableFuture<Integer>();
    // Only halting keeps the JVM from exiting with the signal's own code.
    Thread onSignal =
        new Thread(
            () -> {
              stop.complete(true);
              Runtime.getRuntime().halt(exitCode.join());
            },
            "shutdown");
    Runtime.getRuntime().addShutdownHook(onSignal);
    try (Storage storage = new Storage(settings)) {
      exitCode.complete(runOn(storage, settings, stop));
      return exitCode.join();
    } catch (StoreRefusedException | StoreFailedException e) {
      throw new StartupException(e.getMessage(), e);
    } finally {
      exitCode.complete(1);
      removeUnlessRunning(onSignal);
    }
  }

  static void inBackground(Runnable task) {
    Thread thread = new Thread(task, "start-up");
    thread.setDaemon(true);
    thread.start();
  }

  private static int runOn(Storage storage, NodeSettings settings, CompletableFuture<?> stop) {
    for (int reopened = 0; ; reopened++) {
      Ending ending;
      try (NodeRun run = new NodeRun(settings, storage)) {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> run.fail(failure));
        ending = run.run(stop);
        report(settings, ending);
      } finally {
        Thread.setDefaultUncaughtExceptionHandler(null);
      }
      if (ending instanceof Ending.Refused refused) {
        throw new StartupException(refused.message());
      }
      if (ending instanceof Ending.Stopped) {
        log.info("Node {} has stopped", settings.nodeId());
        return 0;
      }
      if (!(ending instanceof Ending.Damaged) || reopened == MAX_REOPENINGS || stop.isDone()) {
        return 1;
      }
    }
  }

  private static void report(NodeSettings settings, Ending ending) {
    int node = settings.nodeId();
    if (ending instanceof Ending.Damaged damaged) {
      log.error("Node {} leaves its groups: {}", node, damaged.damage().getMessage());
    } else if (ending instanceof Ending.Failed failed) {
      if (failed.cause() instanceof StoreFailedException disk) {
        log.error(
            "Node {} leaves its groups and exits, because its disk failed. Nothing that depended"
                + " on the write was acknowledged. {}",
            node,
            disk.getMessage());
      } else {
        log.error("Node {} exits, because of a fault in the program", node, failed.cause());
      }
    }
  }

  private static void removeUnlessRunning(Thread hook) {
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException signalled) {
      log.debug("The shutdown hook is running, and will end the process");
    }
  }
}
