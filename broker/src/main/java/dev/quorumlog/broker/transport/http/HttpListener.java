package dev.quorumlog.broker.transport.http;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Ticker;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.TransferMemory;
import dev.quorumlog.broker.service.metrics.Timings;
import dev.quorumlog.broker.service.security.Lock;
import dev.quorumlog.broker.transport.Port;
import dev.quorumlog.broker.transport.descriptors.Connections;
import dev.quorumlog.broker.transport.http.console.ConsoleCalls;
import dev.quorumlog.broker.transport.http.console.ConsoleFiles;
import dev.quorumlog.broker.transport.http.console.ConsoleViews;
import dev.quorumlog.broker.transport.http.console.History;
import dev.quorumlog.broker.transport.http.monitor.HealthRoutes;
import dev.quorumlog.broker.transport.http.monitor.MetricsRoutes;
import dev.quorumlog.broker.transport.http.monitor.Observer;
import dev.quorumlog.broker.transport.http.route.Router;
import io.netty.channel.Channel;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.util.concurrent.DefaultEventExecutor;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.EventExecutor;
import io.netty.util.concurrent.GlobalEventExecutor;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The listener for HTTP clients. */
public final class HttpListener implements AutoCloseable {
  private static final int CLOSE_MILLIS = 1_000;

  private final EventExecutor worker =
      new DefaultEventExecutor(new DefaultThreadFactory("http", true));
  private final ChannelGroup channels = new DefaultChannelGroup(GlobalEventExecutor.INSTANCE, true);
  private final TransferMemory memory =
      new TransferMemory(HttpConnection.MAX_HELD_BYTES, System::nanoTime);
  private final Router router = new Router();
  private final ConsumerInstances instances;
  private final HealthRoutes health;

  private final SignIn signIn;

  HttpListener(
      Api api, Timings timings, Connections connections, NodeSettings settings, Lock lock) {

    var sites = new Sites(settings.httpHosts(), lock.tls() == null && lock.signIns() == null);
    signIn = new SignIn(lock.signIns(), sites, api::auditRefusal);
    instances = new ConsumerInstances(worker, Ticker.systemTicker());
    Observer observer = new Observer(api, worker);
    health = new HealthRoutes(observer);
    health.addTo(router);

    new MetricsRoutes(observer, timings, connections, worker).addTo(router);
    ConsoleFiles.addTo(router);
    new ConsoleCalls(api, worker, settings.nodeId(), settings.isConsoleReadOnly()).addTo(router);
    new ConsoleViews(api, observer, new History(observer, timings.produce(), worker), worker)
        .addTo(router);
    new TopicRoutes(api, worker).addTo(router);
    new ProduceRoutes(api, worker).addTo(router);
    String address = requireNonNull(settings.advertised().get(ListenerName.HTTP)).toString();
    new ConsumerRoutes(api, worker, instances, lock.tls() == null ? "http" : "https", address)
        .addTo(router);
  }

  /** Listens on the node's HTTP address. */
  public static HttpListener start(
      Api api, Timings timings, Connections connections, NodeSettings settings, Port port)
      throws IOException {
    HttpListener listener = new HttpListener(api, timings, connections, settings, port.lock());
    try {
      port.listen(listener.channels, listener::accept);
    } catch (IOException e) {
      listener.close();
      throw e;
    }
    return listener;
  }

  List<String> routes() {
    return router.list();
  }

  /** Sets what {@code /health/ready} says. */
  public void setReady(boolean ready) {
    health.setReady(ready);
  }

  /** Closes every connection, and gives the consumer instances a moment to leave their groups. */
  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // The worker is a daemon; nothing waits for it.
  public void close() {
    channels.close().awaitUninterruptibly(CLOSE_MILLIS);
    CompletableFuture.supplyAsync(instances::endAll, worker)
        .thenCompose(ended -> ended)
        .completeOnTimeout(null, CLOSE_MILLIS, TimeUnit.MILLISECONDS)
        .join();
    worker.shutdownGracefully(0, CLOSE_MILLIS, TimeUnit.MILLISECONDS);
  }

  private void accept(Channel connection) {

    connection
        .pipeline()
        .addLast(new HttpServerCodec(), new HttpConnection(router, signIn, worker, memory));
  }
}
