package dev.quorumlog.admin.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Stopwatch;
import com.google.common.net.HostAndPort;
import com.sun.net.httpserver.HttpServer;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Interruption;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.admin.mirror.source.Source;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "run",
    description = "Copy topics, offsets, ACLs and quotas, and keep following. Safe to kill.")
final class Run extends Subcommand implements Callable<Integer> {
  @Mixin private From from = new From();
  @Mixin private Choice.Topics topics = new Choice.Topics();
  @Mixin private Choice.Extras extras = new Choice.Extras();

  @Option(names = "--dry-run", description = "Only say what would be copied, and what blocks it.")
  private boolean dryRun;

  @Option(names = "--until-end", description = "Stop once all that the source has now is here.")
  private boolean untilEnd;

  @Option(
      names = "--take-over",
      description =
          "With --until-end: close and follow topics that hold the source's records here.")
  private boolean takeOver;

  @Option(
      names = "--replication-factor",
      paramLabel = "N",
      description = "For new topics. Default: the source's, or this cluster's if that is higher.")
  private @Nullable Integer replicas;

  @Option(
      names = "--max-bytes-per-second",
      paramLabel = "N",
      description = "Copy no faster than this. Default: no limit.")
  private long maxBytesPerSecond;

  @Option(
      names = "--interval",
      paramLabel = "SECONDS",
      description = "Between looks at topics, settings, offsets, ACLs and quotas. Default: 5.")
  private double intervalSeconds = 5;

  @Option(
      names = "--metrics",
      paramLabel = "HOST:PORT",
      description = "Serve Prometheus's metrics at /metrics there, with no sign-in.")
  private @Nullable String metricsAddress;

  @Override
  public Integer call() throws IOException {
    Survey.Settings settings = settings();
    try (Source source = from.connect(session());
        var target = new Target(session())) {
      if (dryRun) {
        return new DryRun(session(), new Survey(source, target, settings)).print();
      }
      try (var interruption = new Interruption();
          var mirror = new Mirror(session(), source, target, settings, this::show)) {
        HttpServer metrics = serveMetrics(mirror);
        try {
          return run(mirror, interruption);
        } finally {
          if (metrics != null) {
            metrics.stop(0);
          }
        }
      }
    }
  }

  private int run(Mirror mirror, Interruption interruption) {
    Stopwatch running = Stopwatch.createStarted();
    mirror.start();
    if (!untilEnd) {
      mirror.follow(interruption::hasCome);
      return 0;
    }
    mirror.catchUp(interruption::hasCome);
    mirror.close();
    mirror.reporter().sumUp(running.elapsed());
    return mirror.obstacles().isEmpty() ? 0 : Problems.FAILED;
  }

  private void show(Progress progress) {
    session().print(progress, progress.text());
  }

  private Survey.Settings settings() {
    if (takeOver && !untilEnd && !dryRun) {
      // A mirror that is restarted after a promotion would close the topics again.
      throw new WrongUsageException("--take-over is for one run, so it needs --until-end.");
    }
    if (maxBytesPerSecond < 0 || (replicas != null && replicas < 1)) {
      throw new WrongUsageException(
          "--max-bytes-per-second and --replication-factor must be above 0.");
    }
    if (!(intervalSeconds >= 0.05 && intervalSeconds <= 60)) {
      throw new WrongUsageException("--interval must be from 0.05 to 60 seconds.");
    }
    return new Survey.Settings(
        topics.get(),
        extras.groups(),
        extras.access(),
        replicas,
        takeOver,
        maxBytesPerSecond,
        Duration.ofMillis(Math.round(intervalSeconds * 1000)));
  }

  private @Nullable HttpServer serveMetrics(Mirror mirror) throws IOException {
    if (metricsAddress == null) {
      return null;
    }
    HostAndPort address = HostAndPort.fromString(metricsAddress);
    if (!address.hasPort() || address.getHost().isEmpty()) {
      throw new WrongUsageException("--metrics needs HOST:PORT, such as 127.0.0.1:9400.");
    }
    HttpServer server;
    try {
      server = HttpServer.create(new InetSocketAddress(address.getHost(), address.getPort()), 0);
    } catch (IOException e) {
      throw new CommandFailedException(
          "Cannot serve metrics at %s: %s.", address, Problems.describe(e));
    }
    server.createContext(
        "/metrics",
        exchange -> {
          try (exchange) {
            byte[] body = mirror.reporter().progress().metrics().getBytes(UTF_8);
            exchange.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4");
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
          }
        });
    server.start();
    return server;
  }
}
