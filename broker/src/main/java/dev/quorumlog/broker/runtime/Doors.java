package dev.quorumlog.broker.runtime;

import com.google.common.base.Throwables;
import dev.quorumlog.broker.api.Api;
import dev.quorumlog.broker.descriptors.Connections;
import dev.quorumlog.broker.door.grpc.GrpcDoor;
import dev.quorumlog.broker.door.http.HttpDoor;
import dev.quorumlog.broker.door.kafka.KafkaDoor;
import dev.quorumlog.broker.metrics.Timings;
import dev.quorumlog.broker.peer.Sockets;
import dev.quorumlog.broker.settings.Door;
import dev.quorumlog.broker.settings.NodeSettings;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ServerChannel;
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
final class Doors implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(Doors.class);

  /** Binds a listener. */
  interface Opener<T> {
    T open() throws IOException;
  }

  private final NodeSettings settings;
  private final Locks locks;
  private final Connections connections;
  private final Sockets sockets;
  private final List<AutoCloseable> opened = new ArrayList<>();
  private final List<Consumer<Boolean>> readinessListeners = new ArrayList<>();

  Doors(NodeSettings settings, Locks locks, Connections connections) {
    this.connections = connections;
    this.locks = locks;
    this.settings = settings;
    int cores = Runtime.getRuntime().availableProcessors();
    sockets = Sockets.open("door", Math.max(1, Math.min(8, cores / 2)));
  }

  /** Opens every door. Their calls wait in {@code api} until the node runs. */
  void open(Api api, Timings timings) {
    if (!settings.isBroker()) {
      return;
    }
    GrpcDoor grpc =
        add(
            Door.GRPC,
            () ->
                GrpcDoor.start(
                    api, settings, locks.of(Door.GRPC), sockets.loops(), listener(Door.GRPC)));
    readinessListeners.add(grpc::setServing);
    add(
        Door.KAFKA,
        () ->
            KafkaDoor.start(
                api, settings, locks.of(Door.KAFKA), sockets.loops(), listener(Door.KAFKA)));
    HttpDoor http =
        add(
            Door.HTTP,
            () ->
                HttpDoor.start(
                    api,
                    timings,
                    connections,
                    settings,
                    locks.of(Door.HTTP),
                    sockets.loops(),
                    listener(Door.HTTP)));
    readinessListeners.add(http::setReady);
  }

  /** The doors' threads. */
  Iterable<? extends Executor> loops() {
    return sockets.loops();
  }

  /** Tells the doors whether the node can do its work, for their health checks. */
  void setReady(boolean ready) {
    readinessListeners.forEach(listener -> listener.accept(ready));
  }

  /** Opens a listener, or throws a {@link StartupException} that names its address. */
  static <T> T bind(NodeSettings settings, Door door, Opener<T> opener) {
    try {
      return opener.open();
    } catch (IOException | UnresolvedAddressException e) {
      String why =
          Objects.requireNonNullElse(
              Throwables.getRootCause(e).getMessage(), "the host is unknown");
      throw new StartupException(
          "Cannot listen on %s://%s: %s. Stop what uses that address, or change `listeners`."
              .formatted(door, settings.listeners().get(door), why.replaceFirst("^bind.*: ", "")),
          e);
    }
  }

  @Override
  public void close() {
    for (AutoCloseable door : opened) {
      try {
        door.close();
      } catch (Exception e) {
        log.warn("A listener did not close cleanly", e);
      }
    }
    sockets.close();
  }

  private ChannelFactory<ServerChannel> listener(Door door) {
    return connections.clients().listener(door, sockets.server());
  }

  private <T extends AutoCloseable> T add(Door door, Opener<T> opener) {
    T listener = bind(settings, door, opener);
    opened.add(listener);
    return listener;
  }
}
