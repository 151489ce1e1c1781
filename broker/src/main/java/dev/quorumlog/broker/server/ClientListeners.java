package dev.quorumlog.broker.server;

import com.google.common.base.Throwables;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.ListenerSettings;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.metrics.Timings;
import dev.quorumlog.broker.transport.Port;
import dev.quorumlog.broker.transport.descriptors.Connections;
import dev.quorumlog.broker.transport.grpc.GrpcListener;
import dev.quorumlog.broker.transport.http.HttpListener;
import dev.quorumlog.broker.transport.kafka.KafkaListener;
import dev.quorumlog.broker.transport.peer.Sockets;
import java.io.IOException;
import java.nio.channels.UnresolvedAddressException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The listeners for clients, which share a few event loops. */
final class ClientListeners implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(ClientListeners.class);

  /** Binds a listener. */
  interface Opener<T> {
    T open() throws IOException;
  }

  private interface Starter<T> {
    T start(Port port) throws IOException;
  }

  private final NodeSettings settings;
  private final Locks locks;
  private final Connections connections;
  private final Sockets sockets;
  private final List<AutoCloseable> opened = new ArrayList<>();
  private final List<Consumer<Boolean>> readinessListeners = new ArrayList<>();

  ClientListeners(NodeSettings settings, Locks locks, Connections connections) {
    this.connections = connections;
    this.locks = locks;
    this.settings = settings;
    int cores = Runtime.getRuntime().availableProcessors();
    sockets = Sockets.open("listener", Math.max(1, Math.min(8, cores / 2)));
  }

  /** Opens every listener. Their calls wait in {@code api} until the node runs. */
  void open(Api api, Timings timings) {
    if (!settings.isBroker()) {
      return;
    }
    GrpcListener grpc = add(ListenerName.GRPC, port -> GrpcListener.start(api, port));
    readinessListeners.add(grpc::setServing);
    var kafka = new KafkaListener(api, settings);
    opened.add(kafka);
    for (ListenerSettings listener : settings.security().listeners()) {
      if (listener.name().isKafka()) {
        bind(
            settings,
            listener.name(),
            () -> {
              kafka.listen(listener, port(listener.name()));
              return kafka;
            });
      }
    }
    HttpListener http =
        add(
            ListenerName.HTTP,
            port -> HttpListener.start(api, timings, connections, settings, port));
    readinessListeners.add(http::setReady);
  }

  /** The listeners' threads. */
  Iterable<? extends Executor> loops() {
    return sockets.loops();
  }

  /** Tells the listeners whether the node can do its work, for their health checks. */
  void setReady(boolean ready) {
    readinessListeners.forEach(listener -> listener.accept(ready));
  }

  /** Opens a listener, or throws a {@link StartupException} that names its address. */
  static <T> T bind(NodeSettings settings, ListenerName listener, Opener<T> opener) {
    try {
      return opener.open();
    } catch (IOException | UnresolvedAddressException e) {
      String why =
          Objects.requireNonNullElse(
              Throwables.getRootCause(e).getMessage(), "the host is unknown");
      throw new StartupException(
          "Cannot listen on %s://%s: %s. Stop what uses that address, or change `listeners`."
              .formatted(
                  listener, settings.listeners().get(listener), why.replaceFirst("^bind.*: ", "")),
          e);
    }
  }

  @Override
  public void close() {
    for (AutoCloseable listener : opened) {
      try {
        listener.close();
      } catch (Exception e) {
        log.warn("A listener did not close cleanly", e);
      }
    }
    sockets.close();
  }

  private <T extends AutoCloseable> T add(ListenerName name, Starter<T> starter) {
    T bound = bind(settings, name, () -> starter.start(port(name)));
    opened.add(bound);
    return bound;
  }

  private Port port(ListenerName name) {
    return new Port(
        Objects.requireNonNull(settings.listeners().get(name)),
        locks.of(name),
        sockets.loops(),
        connections.clients().listener(name, sockets.server()));
  }
}
