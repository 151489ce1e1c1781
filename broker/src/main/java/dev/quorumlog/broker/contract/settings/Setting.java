package dev.quorumlog.broker.contract.settings;

import static dev.quorumlog.broker.contract.settings.ValueType.FLAG;
import static dev.quorumlog.broker.contract.settings.ValueType.SECRET;
import static dev.quorumlog.broker.contract.settings.ValueType.anyOf;
import static dev.quorumlog.broker.contract.settings.ValueType.between;
import static dev.quorumlog.broker.contract.settings.ValueType.intFrom;
import static dev.quorumlog.broker.contract.settings.ValueType.longFrom;
import static dev.quorumlog.broker.contract.settings.ValueType.oneOf;
import static dev.quorumlog.broker.contract.settings.ValueType.someOf;

import dev.quorumlog.broker.contract.settings.ValueType.Fraction;
import dev.quorumlog.broker.contract.settings.ValueType.Line;
import java.util.Arrays;
import java.util.Optional;

/** The table of settings. Validation, descriptions and the reference page all come from it. */
enum Setting {
  BROKER_ID(
      node("broker.id", "node.id"),
      intFrom(0),
      "",
      "This node's number, unique in the cluster. Required."),
  LOG_DIRS(
      node("log.dirs", "log.dir"),
      new Line(4096),
      "",
      "The one directory that holds this node's data. Required."),
  LISTENERS(
      node("listeners"),
      new Line(4096),
      "",
      "Addresses to bind, as NAME://host:port with commas between. GRPC, HTTP and PEER (or CONTROLLER) are what they"
          + " say, and any other name is a listener for Kafka's clients. [Listeners](../operating/listeners.md) says"
          + " what becomes of one that is left out."),
  ADVERTISED_LISTENERS(
      node("advertised.listeners"),
      new Line(4096),
      "",
      "Addresses that clients and other nodes are told to use, in the same form. Unset: those of listeners."),
  CONTROLLER_LISTENERS(
      node("controller.listener.names"), new Line(4096), "", "The first name stands for PEER."),
  INTER_BROKER_LISTENER(
      node("inter.broker.listener.name"),
      new Line(64),
      "",
      "The listener on whose host a broker opens PEER, if it has no controller listener."),
  INTER_BROKER_PROTOCOL(
      node("security.inter.broker.protocol"),
      oneOf("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
      "",
      "The same, for a listener that is named after its protocol."),
  VOTERS(
      node("controller.quorum.voters"),
      new Line(4096),
      "",
      "The founding controllers, as id@host:port of their PEER listeners with commas between. It founds a cluster"
          + " once, and is afterwards a list of addresses to try. Unset: this node alone."),
  ROLES(
      node("process.roles"),
      someOf("broker", "controller"),
      "broker,controller",
      "A broker holds partitions. A controller may vote in the group that keeps the metadata."),
  RACK(
      node("broker.rack"),
      new Line(255),
      "",
      "This node's rack or zone. A partition's replicas are spread across racks."),
  PEER_TIMEOUT(
      node("peer.timeout.ms"),
      between(100, 600_000),
      "1500",
      "How long another node may be silent before it is taken for dead."),
  STORE_MEMORY(
      node("store.memory.bytes"),
      longFrom(16L << 20),
      "268435456",
      "Memory outside the heap for the store's write buffers and cache."),
  DISK_RESERVE(
      node("disk.reserve.bytes"),
      longFrom(0),
      "268435456",
      "A broker takes no more records when its disk has less than this free, so that reading and deleting still work."),
  MAX_CONNECTIONS(
      node("max.connections"),
      intFrom(1),
      "10000",
      "The most client connections that a listener holds."),
  CONNECTIONS_PER_ADDRESS(
      node("max.connections.per.ip"),
      intFrom(0),
      "2147483647",
      "The most connections that one address holds, on all listeners for clients together."),
  CONNECTIONS_PER_HOST(
      node("max.connections.per.ip.overrides"),
      new Line(32_767),
      "",
      "Other limits for some hosts, as HOST:COUNT with commas between. Names are looked up at start."),
  CONNECTION_RATE(
      node("max.connection.creation.rate"),
      intFrom(1),
      "2147483647",
      "New client connections a second. Further ones wait to be accepted."),
  HTTP_HOSTS(
      node("http.allowed.hosts"),
      new Line(4096),
      "",
      "More names, with commas between, that an HTTP listener with neither TLS nor sign-in answers for; * means any."
          + " It always answers for IP addresses, localhost and the hosts in listeners and advertised.listeners."),
  CONSOLE_READ_ONLY(
      node("console.read.only"),
      FLAG,
      "false",
      "This broker's console changes nothing, whatever rights its user has."),
  PROTOCOLS(
      node("listener.security.protocol.map"),
      new Line(4096),
      "",
      "How each listener is locked, as NAME:PROTOCOL with commas between: PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL."
          + " PEER takes PLAINTEXT or SSL, which is mutual. One that is named after a protocol has that, and KAFKA, GRPC, HTTP and PEER are otherwise PLAINTEXT."),
  ALLOW_PLAINTEXT(
      node("allow.plaintext.listeners"),
      FLAG,
      "false",
      "Whether a listener that lacks TLS or sign-in may bind an address other than loopback."),
  KEYSTORE_TYPE(
      node("ssl.keystore.type"),
      oneOf("JKS", "PKCS12", "PEM"),
      "JKS",
      "The format of this node's key and certificate."),
  KEYSTORE(
      node("ssl.keystore.location"),
      new Line(4096),
      "",
      "The file with this node's private key and certificate chain. A PEM key is in PKCS #8."),
  KEYSTORE_PASSWORD(
      node("ssl.keystore.password"), SECRET, "", "The password of a JKS or PKCS12 key store."),
  KEY_PASSWORD(
      node("ssl.key.password"),
      SECRET,
      "",
      "The password of the private key. Unset: that of the key store, or none."),
  KEY_TEXT(node("ssl.keystore.key"), SECRET, "", "The private key as PEM text, instead of a file."),
  CHAIN_TEXT(
      node("ssl.keystore.certificate.chain"),
      SECRET,
      "",
      "The certificate chain as PEM text, with ssl.keystore.key."),
  TRUSTSTORE_TYPE(
      node("ssl.truststore.type"),
      oneOf("JKS", "PKCS12", "PEM"),
      "JKS",
      "The format of the trust store."),
  TRUSTSTORE(
      node("ssl.truststore.location"),
      new Line(4096),
      "",
      "The file with the authorities that sign nodes' and clients' certificates. PEER:SSL and ssl.client.auth need it."),
  TRUSTSTORE_PASSWORD(
      node("ssl.truststore.password"), SECRET, "", "The password of a JKS or PKCS12 trust store."),
  TRUST_TEXT(
      node("ssl.truststore.certificates"),
      SECRET,
      "",
      "The authorities as PEM text, instead of a file."),
  CLIENT_AUTH(
      node("ssl.client.auth"),
      oneOf("none", "requested", "required"),
      "none",
      "Whether an SSL listener asks clients for a certificate. For SASL_SSL, set it on the listener."),
  TLS_VERSIONS(
      node("ssl.enabled.protocols"),
      someOf("TLSv1.3", "TLSv1.2"),
      "TLSv1.3,TLSv1.2",
      "The versions of TLS that are spoken."),
  CIPHER_SUITES(
      node("ssl.cipher.suites"),
      new Line(8192),
      "",
      "The cipher suites that are allowed, with commas between. Unset: the JDK's."),
  PEER_TLS(
      node("peer.tls.stage"),
      oneOf("accept", "dial", "require"),
      "require",
      "For switching PEER:SSL on by rolling restarts. accept takes both kinds of link and dials in plaintext; dial takes both and dials with TLS."),
  PEER_SUBJECTS(
      node("ssl.peer.subject.pattern"),
      new Line(4096),
      "",
      "A regular expression for the whole subjects of nodes' certificates, such as CN=[a-z0-9.-]+,OU=orders. Super users and holders"
          + " of ClusterAction are nodes too. With none of this, ssl.client.auth and authorizer.class.name set, so is a server whose certificate is for the host of a voter or of a node that has joined."),
  PRINCIPAL_RULES(
      node("ssl.principal.mapping.rules"),
      new Line(8192),
      "DEFAULT",
      "How a certificate's subject becomes a user's name, as in Kafka: RULE:^CN=([^,]+),.*$/$1/L,DEFAULT. DEFAULT takes the whole subject."),
  MECHANISMS(
      node("sasl.enabled.mechanisms"),
      someOf("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"),
      "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
      "How Kafka clients may sign in. With OAUTHBEARER, gRPC and HTTP take the same tokens as Bearer; with it alone, they take no password."),
  JWKS(
      node("sasl.oauthbearer.jwks.endpoint.url"),
      new Line(4096),
      "",
      "Where the identity provider's public keys are, as https://… or file:/…. OAUTHBEARER needs it."),
  JWKS_REFRESH(
      node("sasl.oauthbearer.jwks.endpoint.refresh.ms"),
      intFrom(10_000),
      "300000",
      "How long the keys are used before they are fetched again. A token with an unknown key has them fetched at once."),
  TOKEN_ISSUER(
      node("sasl.oauthbearer.expected.issuer"),
      new Line(4096),
      "",
      "What a token's iss must be. OAUTHBEARER needs it."),
  TOKEN_AUDIENCE(
      node("sasl.oauthbearer.expected.audience"),
      new Line(4096),
      "",
      "What a token's aud must include; one of several, with commas between. OAUTHBEARER needs it."),
  TOKEN_USER_CLAIM(
      node("sasl.oauthbearer.sub.claim.name"),
      new Line(256),
      "sub",
      "The claim that names a token's user."),
  TOKEN_CLOCK_SKEW(
      node("sasl.oauthbearer.clock.skew.seconds"),
      between(0, 3600),
      "30",
      "How long after its end, or before its start, a token is still taken."),
  MAX_SESSION_MILLIS(
      node("connections.max.reauth.ms"),
      longFrom(0),
      "0",
      "How soon a Kafka client must sign in again on its connection. 0: only when its token ends."),
  WRONG_PASSWORD_MILLIS(
      node("connection.failed.authentication.delay.ms"),
      intFrom(0),
      "100",
      "After a few wrong passwords, each further one makes sign-ins from that address wait this much longer, up to twenty times this or 5 s."),
  JAAS(
      node("sasl.jaas.config"),
      SECRET,
      "",
      "Users that this node knows without the cluster, such as the first administrator, as in Kafka: PlainLoginModule required"
          + " user_NAME=\"PASSWORD\"; They work with every mechanism, and hide stored users of the same name."),
  SUPER_USERS(
      node("super.users"),
      new Line(4096),
      "",
      "Users with every right on this node, as User:NAME with semicolons between."),
  AUTHORIZER(
      node("authorizer.class.name"),
      new Line(256),
      "",
      "Kafka's StandardAuthorizer or AclAuthorizer has rights checked even if nobody signs in. They are checked without it too, once any listener takes passwords, tokens or certificates."),
  ALLOW_EVERYONE(
      node("allow.everyone.if.no.acl.found"),
      FLAG,
      "false",
      "Whether anybody may do anything to a topic, a group or the cluster that no user has a rule about."),

  NUM_PARTITIONS(
      cluster("num.partitions"),
      between(1, 100_000),
      "1",
      "Partitions of a topic that is created without a count."),
  DEFAULT_REPLICATION_FACTOR(
      cluster("default.replication.factor"),
      between(1, 7),
      "",
      "Replicas of a topic that is created without a count. Unset: 3, or the number of brokers if fewer."),
  AUTO_CREATE_TOPICS(
      cluster("auto.create.topics.enable"),
      FLAG,
      "true",
      "Whether a producer, or a Kafka Metadata request that allows it, creates a missing topic."),
  AUTO_LEADER_REBALANCE(
      cluster("auto.leader.rebalance.enable"),
      FLAG,
      "true",
      "Whether leadership returns to a partition's first replica once that is in sync."),
  REPLICA_LAG(
      cluster("replica.lag.time.max.ms"),
      intFrom(100),
      "10000",
      "How long a replica may stay behind before it leaves the in-sync set."),
  REPLICA_SELECTOR(
      cluster("replica.selector.class"),
      oneOf("org.apache.kafka.common.replica.RackAwareReplicaSelector"),
      "",
      "Sends a Kafka consumer with client.rack to a replica in that rack. Unset: consumers read from leaders."),
  MOVE_RATE(
      cluster("replica.move.max.bytes.per.second"),
      longFrom(1024),
      "104857600",
      "The rate at which a broker fills new replicas."),
  SCRUB_RATE(
      cluster("scrub.bytes.per.second"),
      longFrom(0),
      "8388608",
      "The rate at which each node reads its stored data to find damage. With 0, it does so only for cluster scrub."),
  QUARANTINE_MAX(
      cluster("quarantine.max.bytes"),
      longFrom(0),
      "268435456",
      "How much a broker keeps of the records that unclean elections discarded."),
  RETENTION_CHECK(
      cluster("log.retention.check.interval.ms"),
      intFrom(1),
      "30000",
      "How often retention is applied."),
  PRODUCER_EXPIRY(
      cluster("producer.id.expiration.ms"),
      intFrom(1),
      "86400000",
      "How long a partition remembers an idle producer, in order to recognise its retries."),
  OFFSETS_PARTITIONS(
      cluster("offsets.topic.num.partitions"),
      between(1, 1000),
      "12",
      "Internal groups that hold committed offsets. Read once, when they are created."),
  OFFSETS_REPLICATION_FACTOR(
      cluster("offsets.topic.replication.factor"),
      between(1, 7),
      "",
      "Copies of committed offsets. Unset: they grow by themselves to 3, or to the number of brokers if fewer."),
  OFFSETS_RETENTION(
      cluster("offsets.retention.minutes"),
      intFrom(1),
      "",
      "How long a group with no members keeps its offsets. Unset: until the group or the topic is deleted."),
  OFFSET_METADATA_MAX(
      cluster("offset.metadata.max.bytes"),
      between(0, 32_767),
      "4096",
      "The longest note that may be committed with an offset, in characters, as Kafka counts it."),
  TRANSACTIONS_PARTITIONS(
      cluster("transaction.state.log.num.partitions"),
      between(1, 1000),
      "12",
      "Internal groups that coordinate transactions. Read once, when they are created."),
  TRANSACTIONS_REPLICATION_FACTOR(
      cluster("transaction.state.log.replication.factor"),
      between(1, 7),
      "",
      "Copies of transactions' state. Unset: as many as committed offsets have."),
  TRANSACTION_MAX_TIMEOUT(
      cluster("transaction.max.timeout.ms"),
      intFrom(1),
      "900000",
      "The longest transaction timeout that a producer may ask for."),
  TRANSACTIONAL_ID_EXPIRY(
      cluster("transactional.id.expiration.ms"),
      intFrom(1),
      "604800000",
      "How long an idle transactional id is remembered."),
  GROUP_MIN_SESSION(
      cluster("group.min.session.timeout.ms"),
      intFrom(1),
      "6000",
      "The shortest session timeout that a group member may ask for."),
  GROUP_MAX_SESSION(
      cluster("group.max.session.timeout.ms"),
      intFrom(1),
      "1800000",
      "The longest session timeout that a group member may ask for."),
  GROUP_INITIAL_DELAY(
      cluster("group.initial.rebalance.delay.ms"),
      intFrom(0),
      "0",
      "How long an empty group waits for more members before its first assignment."),
  GROUP_MAX_SIZE(
      cluster("group.max.size"), intFrom(1), "10000", "The most members that a group may have."),

  SHARE_MAX_SIZE(
      cluster("group.share.max.size"),
      between(1, 1000),
      "200",
      "The most members that a share group may have."),
  CONSUMER_SESSION(
      group("consumer.session.timeout.ms"),
      between(1000, 3_600_000),
      "45000",
      "How long a member with group.protocol=consumer may be silent before it is removed."),
  CONSUMER_HEARTBEAT(
      group("consumer.heartbeat.interval.ms"),
      between(10, 600_000),
      "1000",
      "The longest time between such a member's heartbeats. At most a third of the session counts."),
  SHARE_SESSION(
      group("share.session.timeout.ms"),
      between(1000, 3_600_000),
      "45000",
      "How long a member of a share group may be silent before it is removed."),
  SHARE_HEARTBEAT(
      group("share.heartbeat.interval.ms"),
      between(10, 600_000),
      "5000",
      "The time between such a member's heartbeats. At most a third of the session counts."),
  SHARE_LOCK(
      group("share.record.lock.duration.ms"),
      between(100, 3_600_000),
      "30000",
      "How long a worker may hold a record before it is delivered again."),
  SHARE_DELIVERY_LIMIT(
      group("share.delivery.count.limit"),
      between(1, 1000),
      "5",
      "How often a record is delivered before it is given up."),
  SHARE_MAX_LOCKS(
      group("share.partition.max.record.locks"),
      between(1, 10_000),
      "2000",
      "The most records of one partition that may be delivered and not yet finished."),
  SHARE_OFFSET_RESET(
      group("share.auto.offset.reset"),
      new ValueType.OffsetReset(),
      "latest",
      "Where a share group starts in a topic that it has not read before."),
  SHARE_ISOLATION(
      group("share.isolation.level"),
      oneOf("read_committed", "read_uncommitted"),
      "read_committed",
      "With read_uncommitted, the records of open and aborted transactions are delivered too."),
  SHARE_RENEW(
      group("share.renew.acknowledge.enable"), FLAG, "true", "Whether a worker may renew a lock."),
  DEAD_LETTER_TOPIC(
      group("errors.deadletterqueue.topic.name"),
      new Line(249),
      "",
      "The topic that gets each record before a share group gives it up."),
  DEAD_LETTER_COPY(
      group("errors.deadletterqueue.copy.record.enable"),
      FLAG,
      "true",
      "Whether a dead letter has the record's key, value and headers, besides its origin."),
  TAKES_DEAD_LETTERS(
      topic("errors.deadletterqueue.group.enable", "errors.deadletterqueue.group.enable"),
      FLAG,
      "false",
      "Whether share groups may write their dead letters to this topic. It has no default for the cluster."),
  MIN_INSYNC_REPLICAS(
      topic("min.insync.replicas", "min.insync.replicas"),
      intFrom(1),
      "",
      "The fewest disks that hold a record before acks=all is answered. Unset: half the replicas, rounded up."),
  UNCLEAN_ELECTION(
      topic("unclean.leader.election.enable", "unclean.leader.election.enable"),
      FLAG,
      "false",
      "Whether a replica that may lack committed records can lead when no other can. This can lose records."),
  RETENTION_MILLIS(
      topic("retention.ms", "log.retention.ms"),
      longFrom(-1),
      "604800000",
      "How long records are kept; -1 for no limit."),
  RETENTION_BYTES(
      topic("retention.bytes", "log.retention.bytes"),
      longFrom(Long.MIN_VALUE),
      "-1",
      "How much each partition keeps; below 0 for no limit."),
  MAX_MESSAGE_BYTES(
      topic("max.message.bytes", "message.max.bytes"),
      intFrom(0),
      "1048588",
      "The largest record batch that is accepted, after compression. No batch may pass 64 MiB."),
  MAX_RECORD_BYTES(
      topic("max.decompressed.message.bytes", "max.decompressed.message.bytes"),
      between(1, 2_147_483_639),
      "2147483639",
      "The largest record that a compressed batch may hold, once it is decompressed."),
  COMPRESSION(
      topic("compression.type", "compression.type"),
      oneOf("producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"),
      "producer",
      "How batches are stored. The leader recompresses one that arrives otherwise; producer keeps each as it is."),
  GZIP_LEVEL(
      topic("compression.gzip.level", "compression.gzip.level"),
      between(-1, 9),
      "-1",
      "The level at which the leader recompresses with gzip; -1 for the usual one."),
  LZ4_LEVEL(
      topic("compression.lz4.level", "compression.lz4.level"),
      between(1, 17),
      "9",
      "The level at which the leader recompresses with lz4. As in Kafka, 9 is the fast compressor."),
  ZSTD_LEVEL(
      topic("compression.zstd.level", "compression.zstd.level"),
      between(-131_072, 22),
      "3",
      "The level at which the leader recompresses with zstd."),
  CLEANUP_POLICY(
      topic("cleanup.policy", "log.cleanup.policy"),
      anyOf("delete", "compact"),
      "delete",
      "delete drops records that are past retention; compact keeps the last record of each key. Empty: all is kept."),
  MIN_DIRTY_RATIO(
      topic("min.cleanable.dirty.ratio", "log.cleaner.min.cleanable.ratio"),
      new Fraction(),
      "0.5",
      "The share of a log that must be new before it is compacted. At 0.5 or less, a log under 8 MiB does not wait."),
  DELETE_RETENTION(
      topic("delete.retention.ms", "log.cleaner.delete.retention.ms"),
      longFrom(0),
      "86400000",
      "How long compaction keeps a tombstone."),
  MIN_COMPACTION_LAG(
      topic("min.compaction.lag.ms", "log.cleaner.min.compaction.lag.ms"),
      longFrom(0),
      "0",
      "How long a new record is safe from compaction."),
  MAX_COMPACTION_LAG(
      topic("max.compaction.lag.ms", "log.cleaner.max.compaction.lag.ms"),
      longFrom(1),
      "9223372036854775807",
      "How old a record may get before its log is compacted, however little has been written."),
  TIMESTAMP_TYPE(
      topic("message.timestamp.type", "log.message.timestamp.type"),
      oneOf("CreateTime", "LogAppendTime"),
      "CreateTime",
      "Whether a record carries the producer's time or the leader's."),
  TIMESTAMP_BEFORE_MAX(
      topic("message.timestamp.before.max.ms", "log.message.timestamp.before.max.ms"),
      longFrom(0),
      "9223372036854775807",
      "How far a producer's timestamp may lie behind the leader's clock."),
  TIMESTAMP_AFTER_MAX(
      topic("message.timestamp.after.max.ms", "log.message.timestamp.after.max.ms"),
      longFrom(0),
      "9223372036854775807",
      "How far a producer's timestamp may lie ahead of the leader's clock.");

  /** The narrowest place where a setting may be given. The last two also work in the first two. */
  enum Scope {
    NODE,
    CLUSTER,
    GROUP,
    TOPIC
  }

  private record Names(Scope scope, String key, String otherKey) {}

  private final Scope scope;
  private final String key;
  private final String otherKey;

  private final ValueType type;
  private final String defaultValue;
  private final String description;

  Setting(Names names, ValueType type, String defaultValue, String description) {
    this.scope = names.scope();
    this.key = names.key();
    this.otherKey = names.otherKey();
    this.type = type;
    this.defaultValue = defaultValue;
    this.description = description;
  }

  private static Names node(String key) {
    return node(key, key);
  }

  private static Names node(String key, String alias) {
    return new Names(Scope.NODE, key, alias);
  }

  private static Names cluster(String key) {
    return new Names(Scope.CLUSTER, key, key);
  }

  private static Names group(String groupKey) {
    return new Names(Scope.GROUP, "group." + groupKey, groupKey);
  }

  private static Names topic(String topicKey, String clusterKey) {
    return new Names(Scope.TOPIC, clusterKey, topicKey);
  }

  /** No broker gives it a default, since each topic's administrator must agree to dead letters. */
  boolean isOnlyForTopics() {
    return this == TAKES_DEAD_LETTERS;
  }

  Scope scope() {
    return scope;
  }

  /** The name in a node's file and on the cluster. */
  String key() {
    return key;
  }

  /**
   * The name on a topic or a group; or, for a node's setting, an alias. Often the same as {@link
   * #key}.
   */
  String otherKey() {
    return otherKey;
  }

  ValueType type() {
    return type;
  }

  /** Empty if there is no fixed default. */
  String defaultValue() {
    return defaultValue;
  }

  String description() {
    return description;
  }

  /** Finds a setting by either of its names. */
  static Optional<Setting> named(String name) {
    return Arrays.stream(values())
        .filter(setting -> setting.key.equals(name) || setting.otherKey.equals(name))
        .findFirst();
  }
}
