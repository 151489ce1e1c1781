package dev.quorumlog.broker.contract.settings;

import static dev.quorumlog.broker.contract.settings.ValueType.FLAG;
import static dev.quorumlog.broker.contract.settings.ValueType.intFrom;
import static dev.quorumlog.broker.contract.settings.ValueType.longFrom;
import static dev.quorumlog.broker.contract.settings.ValueType.oneOf;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.ImmutableSortedSet;
import dev.quorumlog.broker.contract.settings.ValueType.Line;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Kafka's keys that are not in the table: those that can be ignored, and those that cannot. */
final class KafkaKeys {
  /** A key that makes a promise in Kafka. Only the value that promises nothing more is taken. */
  record Fixed(ValueType type, String reason) {}

  /**
   * A key that is checked and stored, and has no effect.
   *
   * @param defaultValue Kafka's; null if Kafka 4 no longer has the key
   */
  record Tuning(ValueType type, @Nullable String defaultValue) {}

  private static final ValueType REPLICAS = new ValueType.Items(new Line(32_767));

  /** Topic keys that only tune Kafka's storage, or features of it that are absent here. */
  static final ImmutableSortedMap<String, Tuning> TOPIC_TUNING =
      ImmutableSortedMap.<String, Tuning>naturalOrder()
          .put("file.delete.delay.ms", new Tuning(longFrom(0), "60000"))
          .put("flush.messages", new Tuning(longFrom(1), "9223372036854775807"))
          .put("flush.ms", new Tuning(longFrom(0), "9223372036854775807"))
          .put("follower.replication.throttled.replicas", new Tuning(REPLICAS, ""))
          .put("index.interval.bytes", new Tuning(intFrom(0), "4096"))
          .put("leader.replication.throttled.replicas", new Tuning(REPLICAS, ""))
          .put("local.retention.bytes", new Tuning(longFrom(-2), "-2"))
          .put("local.retention.ms", new Tuning(longFrom(-2), "-2"))
          .put("message.downconversion.enable", new Tuning(FLAG, null))
          .put("message.format.version", new Tuning(new Line(32), null))
          .put("preallocate", new Tuning(FLAG, "false"))
          .put("remote.copy.lag.bytes", new Tuning(longFrom(-1), "-1"))
          .put("remote.copy.lag.ms", new Tuning(longFrom(-1), "0"))
          .put("remote.log.copy.disable", new Tuning(FLAG, "false"))
          .put("remote.log.delete.on.disable", new Tuning(FLAG, "false"))
          .put("segment.bytes", new Tuning(intFrom(14), "1073741824"))
          .put("segment.index.bytes", new Tuning(intFrom(4), "10485760"))
          .put("segment.jitter.ms", new Tuning(longFrom(0), "0"))
          .put("segment.ms", new Tuning(longFrom(1), "604800000"))
          .buildOrThrow();

  private static final ValueType UNLIMITED = longFrom(Long.MAX_VALUE);
  private static final Fixed TIMESTAMP_DIFFERENCE =
      new Fixed(
          UNLIMITED,
          "message.timestamp.before.max.ms and message.timestamp.after.max.ms replace it");
  private static final Fixed REMOTE_STORAGE =
      new Fixed(oneOf("false"), "there is no tiered storage");

  static final ImmutableSortedMap<String, Fixed> TOPIC_FIXED =
      ImmutableSortedMap.<String, Fixed>naturalOrder()
          .put("message.timestamp.difference.max.ms", TIMESTAMP_DIFFERENCE)
          .put("remote.storage.enable", REMOTE_STORAGE)
          .buildOrThrow();

  static final ImmutableSortedMap<String, Fixed> BROKER_FIXED =
      ImmutableSortedMap.<String, Fixed>naturalOrder()
          .put("delete.topic.enable", new Fixed(oneOf("true"), "topics can always be deleted"))
          .put("log.message.timestamp.difference.max.ms", TIMESTAMP_DIFFERENCE)
          .put("remote.log.storage.system.enable", REMOTE_STORAGE)
          .put(
              "ssl.protocol",
              new Fixed(oneOf("TLSv1.3", "TLSv1.2", "TLS"), "ssl.enabled.protocols has the choice"))
          .put(
              "ssl.endpoint.identification.algorithm",
              new Fixed(oneOf("https"), "host names are always verified"))
          .buildOrThrow();

  /** Broker keys with no meaning here. One that ends in a dot stands for all that start with it. */
  static final ImmutableSortedSet<String> BROKER_IGNORED =
      ImmutableSortedSet.copyOf(
          Splitter.on(CharMatcher.whitespace())
              .omitEmptyStrings()
              .split(
                  """
          background.threads broker.heartbeat.interval.ms broker.id.generation.enable
          broker.session.timeout.ms confluent. connections.max.idle.ms controlled.shutdown.
          controller.quorum.append.linger.ms
          controller.quorum.election.backoff.max.ms controller.quorum.election.timeout.ms
          controller.quorum.fetch.timeout.ms controller.quorum.request.timeout.ms
          controller.quorum.retry.backoff.ms controller.socket.timeout.ms
          delete.records.purgatory.purge.interval.requests errors.deadletterqueue.
                  fetch.max.bytes
          fetch.purgatory.purge.interval.requests follower.replication.throttled.rate
          group.consumer. group.coordinator. group.share. group.streams.
          inter.broker.protocol.version kafka.metrics.
          leader.imbalance. leader.replication.throttled.rate
          log.cleaner.backoff.ms log.cleaner.dedupe.buffer.size log.cleaner.enable log.cleaner.io.
          log.cleaner.threads log.flush. log.index.
          log.local.retention. log.message.downconversion.enable log.message.format.version
          log.preallocate log.roll. log.segment. max.incremental.fetch.session.cache.slots
          metadata.log. metadata.max. metric.reporters metrics. num.io.threads num.network.threads
          num.recovery.threads.per.data.dir num.replica.alter.log.dirs.threads num.replica.fetchers
          offsets.commit. offsets.load.buffer.size offsets.retention.check.interval.ms
          offsets.topic.compression.codec offsets.topic.segment.bytes
          producer.id.expiration.check.interval.ms producer.purgatory.purge.interval.requests
          queued.max. quota.window. replica.alter.log.dirs.io.max.bytes.per.second replica.fetch.
          replica.high.watermark.checkpoint.interval.ms replica.socket.
          replication.quota. request.timeout.ms reserved.broker.max.id share.coordinator. socket.
          transaction. zookeeper.
          add.partitions.to.txn. alter.log.dirs.replication.quota.
          sasl.oauthbearer.jwks.endpoint.retry. sasl.oauthbearer.scope.claim.name
          sasl.oauthbearer.token.endpoint.url controller.performance.
          controller.quorum.auto.join.enable controller.quorum.fetch. controller.quota.window.
          early.start.listeners initial.broker.registration.timeout.ms log.dir.failure.timeout.ms
          log.initial.task.delay.ms log.remote. max.request.partition.size.limit remote.fetch.
          remote.list. remote.log.index. remote.log.manager. remote.log.metadata. remote.log.reader.
          remote.log.storage.manager. sasl.login.connect.timeout.ms sasl.login.read.timeout.ms
          sasl.login.refresh. sasl.login.retry. sasl.mechanism.controller.protocol
          sasl.mechanism.inter.broker.protocol sasl.server.max.receive.size
          server.max.startup.time.ms share.fetch. ssl.allow. ssl.keymanager.algorithm
          ssl.secure.random.implementation ssl.trustmanager.algorithm telemetry.max.bytes
          unclean.leader.election.interval.ms
          """));

  /** Keys that name a class which Kafka runs to keep something out. */
  static final ImmutableSortedSet<String> PROTECTIVE_PLUG_INS =
      ImmutableSortedSet.of(
          "alter.config.policy.class.name",
          "client.quota.callback.class",
          "create.topic.policy.class.name",
          "principal.builder.class",
          "sasl.client.callback.handler.class",
          "sasl.login.callback.handler.class",
          "sasl.login.class",
          "sasl.server.callback.handler.class",
          "security.providers",
          "ssl.engine.factory.class");

  /** Ignoring one of these would leave a cluster open that its operator takes for locked. */
  private static final Pattern SECURITY =
      Pattern.compile("(ssl|sasl|authorizer|principal|listener\\.name|delegation\\.token)\\..*");

  private KafkaKeys() {}

  static boolean isIgnoredOnBroker(String key) {
    return BROKER_IGNORED.stream()
        .anyMatch(known -> known.endsWith(".") ? key.startsWith(known) : key.equals(known));
  }

  static String plugIn(String key, String value) {
    return "%s names a Java plug-in, %s, which cannot run here.".formatted(key, Text.quote(value));
  }

  static void refuseKerberos(String key, String value) {
    if (key.contains("sasl.kerberos.")
        || key.contains(".gssapi.")
        || (key.endsWith(Setting.MECHANISMS.key()) && Text.key(value).contains("gssapi"))) {
      throw new InvalidSettingException(
          Text.quote(key)
              + " asks for Kerberos (GSSAPI), which is not supported. Move its clients to SCRAM or to certificates, and take Kerberos out.");
    }
  }

  /** Why no value of a broker key can be taken, if that is so. */
  static Optional<String> refusalOnBroker(String key) {
    if (SECURITY.matcher(key).matches()) {
      return Optional.of(
          "it protects something in Kafka, so it is not ignored. docs/reference/settings.md lists the keys that work; remove this one");
    }
    if (key.equals("controller.quorum.bootstrap.servers")) {
      return Optional.of("list the controllers in controller.quorum.voters, as id@host:port");
    }
    return Optional.empty();
  }
}
