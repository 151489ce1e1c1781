package dev.quorumlog.it.security;

import static dev.quorumlog.it.security.LockedCluster.SECRET_TOPIC;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Throwables;
import com.google.common.collect.ImmutableMultimap;
import com.google.common.collect.Iterables;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimap;
import com.google.common.collect.Sets;
import com.google.common.net.HostAndPort;
import dev.quorumlog.it.kafka.ApacheKafka;
import dev.quorumlog.it.kafka.Installed;
import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UserScramCredentialAlteration;
import org.apache.kafka.clients.admin.UserScramCredentialDeletion;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * Sends each of Kafka's requests to Apache Kafka and to a broker, as users who each have one right,
 * and compares who is refused and with which error.
 */
@Slow
class RightsDifferentialIT {
  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  /**
   * Each request that may differ, and its row in the manual. Two faults depend on groups' state.
   */
  private static final Map<String, String> KNOWN =
      Map.of(
          "ListConfigResources", "ListConfigResources",
          "StreamsGroupHeartbeat", "StreamsGroupHeartbeat",
          "OffsetForLeaderEpoch", "`ClusterAction`",
          "WriteTxnMarkers", "`ClusterAction`",
          "OffsetDelete", "A request with two faults",
          "AlterShareGroupOffsets", "A request with two faults",
          "DeleteShareGroupOffsets", "A request with two faults");

  private static final List<ResourceType> NAMED =
      List.of(ResourceType.TOPIC, ResourceType.GROUP, ResourceType.TRANSACTIONAL_ID);
  private static final Pattern REFUSED = Pattern.compile("[eE]rrorCode=(29|30|31|53)\\b");

  /** Besides each API's plain sample, those for which a field changes the right. */
  private static final Multimap<ApiKeys, Map<String, Object>> VARIANTS =
      ImmutableMultimap.<ApiKeys, Map<String, Object>>builder()
          .put(ApiKeys.FIND_COORDINATOR, Map.of("key_type", (byte) 1))
          .put(ApiKeys.INIT_PRODUCER_ID, Map.of("transactional_id", "1"))
          .put(ApiKeys.DESCRIBE_CONFIGS, Map.of("resource_type", (byte) 4, "resource_name", ""))
          .put(ApiKeys.DESCRIBE_CONFIGS, Map.of("resource_type", (byte) 32))
          .put(ApiKeys.ALTER_CONFIGS, Map.of("resource_type", (byte) 4, "resource_name", ""))
          .put(
              ApiKeys.INCREMENTAL_ALTER_CONFIGS,
              Map.of("resource_type", (byte) 4, "resource_name", ""))
          .put(ApiKeys.INCREMENTAL_ALTER_CONFIGS, Map.of("resource_type", (byte) 32))
          .build();

  /** A user whose name ends in "-rest" also has every right on the other kinds of resource. */
  private final Multimap<String, AclBinding> users = LinkedHashMultimap.create();

  RightsDifferentialIT() {
    for (ResourceType type : Iterables.concat(NAMED, List.of(ResourceType.CLUSTER))) {
      for (AclOperation operation :
          EnumSet.range(AclOperation.ALL, AclOperation.IDEMPOTENT_WRITE)) {
        String user = type + "." + operation;
        users.put(user, allow(user, type, operation));
        String rich = user + "-rest";
        users.put(rich, allow(rich, type, operation));
        NAMED.stream()
            .filter(other -> other != type)
            .forEach(other -> users.put(rich, allow(rich, other, AclOperation.ALL)));
      }
    }
  }

  @Test
  void eachCallNeedsTheRightThatItDoesInKafka(@TempDir Path directory) throws Exception {
    Installed.orSkip("the comparison of rights with Apache Kafka");
    Cluster cluster = CLUSTERS.create(Cluster.brokers(1));
    Node node = cluster.node(1);
    String oursLocked = cluster.spareAddress();
    String kafkasLocked = cluster.spareAddress();
    Map<String, String> settings =
        Map.of(
            "listener.security.protocol.map",
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,USERS:SASL_PLAINTEXT",
            "authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users", "User:ANONYMOUS",
            "auto.create.topics.enable", "false",
            "sasl.enabled.mechanisms", "PLAIN",
            "listener.name.users.plain.sasl.jaas.config",
                users.keySet().stream()
                    .map(" user_%s=\"p\""::formatted)
                    .collect(
                        Collectors.joining(
                            "",
                            "org.apache.kafka.common.security.plain.PlainLoginModule required",
                            ";")));
    settings.forEach(node::set);
    node.set(
        "listeners",
        "KAFKA://%s,USERS://%s,GRPC://%s,HTTP://%s,PEER://%s"
            .formatted(
                node.kafkaAddress(),
                oursLocked,
                node.grpcAddress(),
                node.httpAddress(),
                node.peerAddress()));
    Map<String, Set<String>> ours;
    Map<String, Set<String>> kafkas;
    try (var kafka = new ApacheKafka(directory, ",USERS://" + kafkasLocked, settings)) {
      cluster.startAll();
      Map<ApiKeys, Short> apis =
          Maps.filterKeys(spoken(oursLocked), key -> key != ApiKeys.API_VERSIONS);
      ours = play(node.kafkaAddress(), oursLocked, apis);
      kafkas = play(kafka.awaitAddress(), kafkasLocked, apis);
    }

    var differences = Maps.difference(kafkas, ours).entriesDiffering();
    System.out.printf(
        "%d of %d requests differ, over %d users.%n",
        differences.size(), ours.size(), users.keySet().size());
    differences.forEach(
        (step, both) ->
            System.out.printf(
                "%s%n  only Kafka: %s%n  only here:  %s%n",
                step,
                Sets.difference(both.leftValue(), both.rightValue()),
                Sets.difference(both.rightValue(), both.leftValue())));
    assertThat(differences.keySet()).isSubsetOf(KNOWN.keySet());
    assertThat(Files.readString(Checkout.root().resolve("docs/reference/kafka-compatibility.md")))
        .contains(KNOWN.values().stream().map(row -> "| " + row + " |").toList());
  }

  /** For each request, every user with its outcome. */
  private Map<String, Set<String>> play(String open, String locked, Map<ApiKeys, Short> apis)
      throws Exception {
    Map<String, Set<String>> outcomes = new TreeMap<>();
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", open))) {
      manage(admin, outcomes);
      admin.createAcls(users.values()).all().get();
      var made =
          admin.createTopics(
              Stream.concat(Stream.of(SECRET_TOPIC), users.keySet().stream())
                  .map(name -> new NewTopic(name, 1, (short) 1))
                  .toList());
      made.all().get();
      Patience.await("the topics")
          .until(() -> admin.listTopics().names().get().size() > users.keySet().size());
      for (String user : users.keySet()) {
        KafkaSocket socket = signIn(locked, user);
        for (ApiKeys key : apis.keySet()) {
          // Each user has a topic of its own to delete.
          String topic = key == ApiKeys.DELETE_TOPICS ? user : SECRET_TOPIC;
          for (var fields :
              Iterables.concat(List.of(Map.<String, Object>of()), VARIANTS.get(key))) {
            var samples = new KafkaSamples(made.topicId(topic).get(), fields);
            String answer = socket.ask(key, apis.get(key), samples.request(key, apis.get(key)));
            var refusals =
                REFUSED.matcher(answer).results().map(code -> code.group(1)).distinct().toList();
            boolean closed = answer.equals(KafkaSocket.CLOSED);
            outcomes
                .computeIfAbsent(
                    key.name + (fields.isEmpty() ? "" : " " + new TreeMap<>(fields)),
                    first -> new TreeSet<>())
                .add(user + "=" + (closed ? answer : refusals));
            if (closed) {
              socket.close();
              socket = signIn(locked, user);
            }
          }
        }
        socket.close();
      }
    }
    return outcomes;
  }

  /** Good and bad changes to rules and credentials, by a super user. */
  private static void manage(Admin admin, Map<String, Set<String>> outcomes) {
    AclBinding rule = allow("ann", ResourceType.TOPIC, AclOperation.READ);
    var misnamed =
        new AclBinding(
            new ResourcePattern(ResourceType.CLUSTER, "mine", PatternType.LITERAL), rule.entry());
    BiConsumer<String, KafkaFuture<?>> note =
        (step, result) ->
            outcomes.put(
                step,
                Set.of(
                    result
                        .toCompletionStage()
                        .handle(
                            (value, failure) ->
                                failure == null
                                    ? String.valueOf(value)
                                    : Throwables.getRootCause(failure).getClass().getSimpleName())
                        .toCompletableFuture()
                        .join()));
    BiConsumer<String, UserScramCredentialAlteration> alter =
        (step, change) -> note.accept(step, admin.alterUserScramCredentials(List.of(change)).all());
    note.accept("add a rule", admin.createAcls(List.of(rule)).all());
    note.accept("add it again", admin.createAcls(List.of(rule)).all());
    note.accept("misname the cluster", admin.createAcls(List.of(misnamed)).all());
    note.accept("delete every rule", admin.deleteAcls(List.of(AclBindingFilter.ANY)).all());
    note.accept("delete no rule", admin.deleteAcls(List.of(rule.toFilter())).all());
    for (int iterations : List.of(4095, 16_385, 4096)) {
      var info = new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, iterations);
      alter.accept("set with " + iterations, new UserScramCredentialUpsertion("a=b,c", info, "p"));
      alter.accept(
          "set no name with " + iterations, new UserScramCredentialUpsertion("", info, "p"));
    }
    Patience.await("the credential")
        .until(() -> !admin.describeUserScramCredentials().users().get().isEmpty());
    note.accept("describe credentials", admin.describeUserScramCredentials().all());
    note.accept(
        "describe a stranger", admin.describeUserScramCredentials(List.of("x")).description("x"));
    note.accept(
        "describe twice", admin.describeUserScramCredentials(List.of("x", "x")).description("x"));
    alter.accept(
        "remove the other", new UserScramCredentialDeletion("a=b,c", ScramMechanism.SCRAM_SHA_256));
    alter.accept(
        "remove it", new UserScramCredentialDeletion("a=b,c", ScramMechanism.SCRAM_SHA_512));
  }

  private Map<ApiKeys, Short> spoken(String locked) throws IOException {
    try (KafkaSocket socket = signIn(locked, "TOPIC.ALL")) {
      Map<ApiKeys, Short> newest = new TreeMap<>();
      socket.advertised().forEach(api -> newest.put(api.key(), api.newest()));
      // With topics' ids, whoever lacks both rights hears of the topic here and of the group there.
      newest.put(ApiKeys.OFFSET_COMMIT, (short) 9);
      newest.put(ApiKeys.OFFSET_FETCH, (short) 9);
      return newest;
    }
  }

  private static KafkaSocket signIn(String address, String user) throws IOException {
    var socket =
        new KafkaSocket(new Socket("127.0.0.1", HostAndPort.fromString(address).getPort()));
    assertThat(socket.signIn(user, "p")).contains("errorCode=0");
    return socket;
  }

  private static AclBinding allow(String user, ResourceType type, AclOperation operation) {
    return new AclBinding(
        new ResourcePattern(
            type, type == ResourceType.CLUSTER ? "kafka-cluster" : "*", PatternType.LITERAL),
        new AccessControlEntry("User:" + user, "*", operation, AclPermissionType.ALLOW));
  }
}
