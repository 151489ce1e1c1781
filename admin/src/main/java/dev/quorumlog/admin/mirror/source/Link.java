package dev.quorumlog.admin.mirror.source;

import com.google.common.net.HostAndPort;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.ErrorCode;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.ApiVersions;
import org.apache.kafka.clients.BootstrapConfiguration;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.clients.ClientUtils;
import org.apache.kafka.clients.ManualMetadataUpdater;
import org.apache.kafka.clients.MetadataRecoveryStrategy;
import org.apache.kafka.clients.NetworkClient;
import org.apache.kafka.clients.NetworkClientUtils;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.network.Selectable;
import org.apache.kafka.common.network.Selector;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.internals.LogContext;

/**
 * Sends single requests to chosen brokers, with the TLS and SASL of Kafka's own client. Its
 * consumer would not do, since that hides batches and markers. For one thread at a time.
 */
final class Link implements AutoCloseable {
  /** Above any batch that a log here takes. A TLS alert, read as a size, is far above it. */
  private static final int MAX_ANSWER_BYTES = 80 << 20;

  private static final int CONNECT_MILLIS = 10_000;
  private static final int IDLE_MILLIS = 300_000;

  private final Metrics metrics = new Metrics();
  private final NetworkClient client;
  private final int timeoutMillis;

  /** A connection is kept under its node's number, so each address needs a number of its own. */
  private final Map<HostAndPort, Node> nodes = new HashMap<>();

  Link(AdminClientConfig config) {
    timeoutMillis = config.getInt(AdminClientConfig.REQUEST_TIMEOUT_MS_CONFIG);
    var log = new LogContext();
    var channels = ClientUtils.createChannelBuilder(config, Time.SYSTEM, log);
    client =
        new NetworkClient(
            new Selector(
                MAX_ANSWER_BYTES,
                IDLE_MILLIS,
                metrics,
                Time.SYSTEM,
                "mirror",
                Map.of(),
                false,
                channels,
                log),
            new ManualMetadataUpdater(),
            config.getString(AdminClientConfig.CLIENT_ID_CONFIG),
            1,
            0,
            0,
            Selectable.USE_DEFAULT_BUFFER_SIZE,
            Selectable.USE_DEFAULT_BUFFER_SIZE,
            timeoutMillis,
            CONNECT_MILLIS,
            CONNECT_MILLIS,
            Time.SYSTEM,
            true,
            new ApiVersions(),
            log,
            MetadataRecoveryStrategy.NONE,
            BootstrapConfiguration.DISABLED,
            false);
  }

  ClientResponse call(HostAndPort address, AbstractRequest.Builder<?> request) {
    Node node =
        nodes.computeIfAbsent(
            address, first -> new Node(nodes.size(), address.getHost(), address.getPort()));
    try {
      // It also waits here while the source throttles this client.
      if (!NetworkClientUtils.awaitReady(client, node, Time.SYSTEM, timeoutMillis)) {
        throw new IOException("No connection in time.");
      }
      long now = Time.SYSTEM.milliseconds();
      return NetworkClientUtils.sendAndReceive(
          client, client.newClientRequest(node.idString(), request, now, true), Time.SYSTEM);
    } catch (IOException e) {
      client.close(node.idString());
      throw new QuorumlogException(
          ErrorCode.NETWORK_EXCEPTION,
          "the source does not answer at %s. Is a Kafka listener there, and does security.protocol in --from-config fit it?"
              .formatted(address),
          false);
    } catch (KafkaException e) {
      client.close(node.idString());
      throw Failures.of(e, "a connection to " + address);
    }
  }

  @Override
  public void close() {
    client.close();
    metrics.close();
  }
}
