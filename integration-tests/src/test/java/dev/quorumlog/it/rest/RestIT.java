package dev.quorumlog.it.rest;

import static dev.quorumlog.it.rest.Curl.BINARY;
import static dev.quorumlog.it.rest.Curl.JSON;
import static dev.quorumlog.it.rest.Curl.V2;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.HostAndPort;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.FetchOffsetsRequest;
import java.io.IOException;
import java.net.Socket;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RestIT {
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(
          Cluster.brokers(1)
              .set("group.initial.rebalance.delay.ms", 0)
              .set("auto.create.topics.enable", false));

  private static final String EARLIEST = "'format':'json','auto.offset.reset':'earliest'";

  private final Cluster cluster = CLUSTERS.shared();
  private final Curl curl = new Curl("http://" + cluster.node(1).httpAddress());

  @Test
  void describesBrokersTopicsAndPartitions() {
    cluster.createTopic("meta", 2, 1, "retention.ms=123456789");
    produce("meta/partitions/1", 0, 3);

    curl.get("/brokers").is("{'brokers':[1]}");
    assertThat(curl.get("/topics").body())
        .contains("\"meta\"")
        .doesNotContain("__consumer_offsets");
    assertThat(curl.get("/topics/meta").body()).contains("\"retention.ms\":\"123456789\"");
    assertThat(curl.get("/topics/meta/partitions").json().getAsJsonArray()).hasSize(2);
    curl.get("/topics/meta/partitions/1")
        .is("{'partition':1,'leader':1,'replicas':[{'broker':1,'leader':true,'in_sync':true}]}");
    curl.get("/topics/meta/partitions/1/offsets").is("{'beginning_offset':0,'end_offset':3}");
    curl.get("/topics/nope").isError(40401, "'nope'");
    curl.get("/topics/meta/partitions/2").isError(40402, "0 to 1");
    curl.get("/nothing").isError(404, "/nothing");
    curl.delete("/topics").isError(405, "GET");
  }

  @Test
  void aRequestForAnotherHostIsRefusedAndAudited() throws IOException {
    try (Socket socket = ask("/topics", "rebound.example")) {
      assertThat(socket.getInputStream().readNBytes(12)).asString().isEqualTo("HTTP/1.1 403");
    }

    assertThat(cluster.node(1).output()).containsPattern("Audit: .*127.0.0.1.*rebound.example");
  }

  @Test
  void jsonAndBinaryValuesPassThroughUnchanged() {
    cluster.createTopic("values", 1, 1);
    String value = "{'n':12345678901234567890.10,'s':'<é>','a':[null,true]}";
    curl.send(
            "POST",
            "/topics/values",
            JSON,
            "{'records':[{'key':'k','value':" + value + "},{'key':1}]}")
        .is(
            "{'offsets':[{'partition':0,'offset':0,'error_code':null,'error':null},"
                + "{'partition':0,'offset':1,'error_code':null,'error':null}],"
                + "'key_schema_id':null,'value_schema_id':null}");
    curl.send("POST", "/topics/values", BINARY, "{'records':[{'value':'AP8='}]}").json();

    Curl json = subscriber("values", "values-json", EARLIEST);
    assertThat(json.send("GET", "/records", JSON, "").body().replace('"', '\''))
        .isEqualTo(
            "[{'topic':'values','key':'k','value':"
                + value
                + ",'partition':0,'offset':0},"
                + "{'topic':'values','key':1,'value':null,'partition':0,'offset':1}]");
    json.get("/records").isError(50002, "offset 2");
    json.send("GET", "/records", BINARY, "").isError(40601, JSON);

    Curl binary = instance("values-binary", "'name':'b'");
    binary.post("/assignments", "{'partitions':[{'topic':'values','partition':0}]}").isEmpty();
    binary
        .post("/positions", "{'offsets':[{'topic':'values','partition':0,'offset':2}]}")
        .isEmpty();
    binary
        .send("GET", "/records?timeout=60000", BINARY, "")
        .is("[{'topic':'values','key':null,'value':'AP8=','partition':0,'offset':2}]");
  }

  @Test
  void eachRecordOfAProduceCallHasItsOwnResult() {
    cluster.createTopic("mixed", 2, 1);
    JsonArray offsets =
        curl.send(
                "POST",
                "/topics/mixed",
                JSON,
                "{'records':[{'value':1,'partition':1},{'value':2,'partition':7}]}")
            .json()
            .getAsJsonObject()
            .getAsJsonArray("offsets");

    assertThat(offsets.get(0).toString()).contains("\"partition\":1,\"offset\":0");
    assertThat(offsets.get(1).toString()).contains("\"error_code\":1", "no partition 7");
    curl.send("POST", "/topics/nope", JSON, "{'records':[{'value':1}]}").isError(40401, "nope");
    curl.send("POST", "/topics/mixed/partitions/7", JSON, "{'records':[{'value':1}]}")
        .isError(40402, "no partition 7");
  }

  @Test
  void aCommitNamesTheLastRecordReadAndTheNextInstanceGoesOnAfterIt() {
    cluster.createTopic("manual", 1, 1);
    produce("manual", 0, 5);
    Curl first = subscriber("manual", "manual", EARLIEST + ",'auto.commit.enable':'false'");
    assertThat(read(first, 5)).containsExactly(0, 1, 2, 3, 4);
    first.get("/subscription").is("{'topics':['manual']}");
    first.get("/assignments").is("{'partitions':[{'topic':'manual','partition':0}]}");

    first.post("/offsets", "{'offsets':[{'topic':'manual','partition':0,'offset':2}]}").is("[]");
    first
        .send("GET", "/offsets", V2, "{'partitions':[{'topic':'manual','partition':0}]}")
        .is("{'offsets':[{'topic':'manual','partition':0,'offset':3,'metadata':''}]}");
    first.delete("").isEmpty();
    first.get("/records").isError(40403, "no instance");

    Curl second = subscriber("manual", "manual", EARLIEST + ",'auto.commit.enable':false");
    assertThat(read(second, 2)).containsExactly(3, 4);
    second.post("/offsets", "").is("[]");
    assertThat(second.get("/offsets").body()).contains("\"offset\":5");
  }

  @Test
  void instancesShareAGroupAndCommitByThemselves() {
    cluster.createTopic("auto", 2, 1);
    produce("auto/partitions/0", 0, 3);
    produce("auto/partitions/1", 3, 6);
    Curl first = subscriber("auto", "a+b%2Fc", EARLIEST);
    assertThat(read(first, 6)).containsExactlyInAnyOrder(0, 1, 2, 3, 4, 5);

    Curl second = subscriber("auto", "a+b%2Fc", EARLIEST);
    Patience.await("a rebalance").until(() -> second.get("/assignments").body().contains("auto"));
    produce("auto/partitions/0", 6, 7);
    produce("auto/partitions/1", 7, 8);
    assertThat(List.of(read(first, 1), read(second, 1)))
        .containsExactlyInAnyOrder(List.of(6), List.of(7));

    first.delete("").isEmpty();
    second.delete("").isEmpty();
    var all = FetchOffsetsRequest.newBuilder().setGroup("a+b/c").build();
    assertThat(cluster.node(1).groups().fetchOffsets(all).getOffsetsList())
        .extracting(CommittedOffset::getOffset)
        .containsExactly(4L, 4L);
  }

  @ParameterizedTest
  @CsvSource({"reset, 1, true", "large, 6000000, false"})
  void anAnswerThatItsClientLeavesHalfReadIsNotCommittedAndComesAgain(
      String name, int sizeBytes, boolean resets) throws IOException {
    cluster.createTopic(name, 1, 1, "max.message.bytes=8000000");
    String record = "{'records':[{'value':'" + "x".repeat(sizeBytes) + "'}]}";
    curl.send("POST", "/topics/" + name, JSON, record).json();
    Curl reader = subscriber(name, name, EARLIEST + ",'name':'me'");

    try (Socket socket =
        ask("/consumers/" + name + "/instances/me/records?timeout=60000", "localhost")) {
      assertThat(socket.getInputStream().readNBytes(12)).asString().isEqualTo("HTTP/1.1 200");
      // The kernel resets for a client that dies with bytes unread. Java would say goodbye first.
      socket.setSoLinger(resets, 0);
    }

    assertThat(reader.get("/records?timeout=10000").json().getAsJsonArray()).hasSize(1);
    var committed = FetchOffsetsRequest.newBuilder().setGroup(name).build();
    assertThat(cluster.node(1).groups().fetchOffsets(committed).getOffsetsList())
        .noneMatch(offset -> offset.getOffset() > 0);
    reader.delete("").isEmpty();
    assertThat(cluster.node(1).groups().fetchOffsets(committed).getOffsets(0).getOffset())
        .isEqualTo(1);
  }

  @Test
  void earliestReadsFromTheFirstRecordThatRemains() {
    cluster.createTopic("trimmed", 1, 1);
    produce("trimmed", 0, 10);
    Curl old = instance("trimmed-old", EARLIEST);
    old.post("/offsets", "{'offsets':[{'topic':'trimmed','partition':0,'offset':1}]}").json();
    cluster
        .node(1)
        .admin()
        .deleteRecords(
            DeleteRecordsRequest.newBuilder().setTopic("trimmed").setBeforeOffset(7).build());

    assertThat(read(subscriber("trimmed", "trimmed-new", EARLIEST), 3)).containsExactly(7, 8, 9);
    assertThat(read(subscriber("trimmed", "trimmed-old", EARLIEST), 3)).containsExactly(7, 8, 9);
    subscriber("trimmed", "trimmed-none", "'auto.offset.reset':'none'")
        .get("/records?timeout=60000")
        .isError(50002, "auto.offset.reset is none");
  }

  @Test
  void seeksToEitherEndAndHonoursMaxBytes() {
    cluster.createTopic("seek", 1, 1);
    produce("seek", 0, 4);
    String partitions = "{'partitions':[{'topic':'seek','partition':0}]}";
    Curl reader = instance("seek", "'format':'json'");
    reader.get("/records").isError(40903, "no subscription");
    reader.post("/positions/end", partitions).isError(40903, "not assigned");
    reader.post("/assignments", partitions).isEmpty();
    reader.post("/subscription", "{'topics':['seek']}").isError(40903, "assigned partitions");

    reader.post("/positions/beginning", partitions).isEmpty();
    assertThat(reader.get("/records?max_bytes=1&timeout=60000").json().getAsJsonArray()).hasSize(1);
    reader.post("/positions/end", partitions).isEmpty();
    reader.get("/records?timeout=50").is("[]");
    produce("seek", 4, 5);
    assertThat(read(reader, 1)).containsExactly(4);
  }

  @Test
  void seeksByTime() {
    cluster.createTopic("timed", 1, 1);
    produce("timed", 0, 2);
    Instant written = Instant.now().plusMillis(1);
    Patience.await("the clock to move").until(() -> Instant.now().isAfter(written));
    produce("timed", 2, 3);
    Curl reader = instance("timed", "'format':'json'");
    reader.post("/assignments", "{'partitions':[{'topic':'timed','partition':0}]}").isEmpty();
    String at = "'timestamps':[{'topic':'timed','partition':0,'timestamp':%s}]";

    reader.post("/positions", "{" + at.formatted("'" + written + "'") + "}").isEmpty();
    assertThat(read(reader, 1)).containsExactly(2);
    String offsets = "'offsets':[{'topic':'timed','partition':0,'offset':2}]";
    reader.post("/positions", "{" + offsets + "," + at.formatted("1.5") + "}").isEmpty();
    assertThat(read(reader, 3)).containsExactly(0, 1, 2);
    reader.post("/positions", "{" + at.formatted("'2999-01-01T01:00:00+01:00'") + "}").isEmpty();
    produce("timed", 3, 4);
    assertThat(read(reader, 1)).containsExactly(3);

    reader
        .post("/positions", "{" + at.formatted(written.toEpochMilli()) + "}")
        .isError(42200, "seconds since 1970");
    reader.post("/positions", "{'times':[]}").isError(42200, "not a field");
  }

  @Test
  void subscribesByPattern() {
    cluster.createTopic("logs.a", 1, 1);
    produce("logs.a", 0, 2);
    Curl reader = instance("pattern", EARLIEST);
    reader.post("/subscription", "{'topic_pattern':'('}").isError(42200, "RE2");
    reader.post("/subscription", "{'topic_pattern':'logs[.].*'}").isEmpty();
    assertThat(read(reader, 2)).containsExactly(0, 1);

    reader.delete("/subscription").isEmpty();
    reader.get("/subscription").is("{'topics':[]}");
  }

  @Test
  void aBadBodyIsRefusedWithItsCauseAndNothingIsWritten() {
    cluster.createTopic("bad", 1, 1);
    String good = "{'records':[{'value':'AA=='},";
    curl.send("POST", "/topics/bad", JSON, good).isError(400, "line 1 column");
    curl.send("POST", "/topics/bad", JSON, good + "{}]} x").isError(400, "JSON");
    curl.send("POST", "/topics/bad", JSON, good + "{'value':" + "[".repeat(10_000))
        .isError(400, "nests");
    curl.send("POST", "/topics/bad", JSON, good + "{'valeu':1}]}").isError(42200, "valeu");
    curl.send("POST", "/topics/bad", JSON, good + "{'partition':-1}]}").isError(42200, "partition");
    curl.send("POST", "/topics/bad", JSON, good + "{},".repeat(50_000) + "{}]}")
        .isError(413, "50000 records");
    curl.send("POST", "/topics/bad", JSON, "{'records':[]}").isError(42200, "records");
    curl.send("POST", "/topics/bad", BINARY, good + "{'value':'?'}]}").isError(42200, "base64");
    curl.send("POST", "/topics/bad", "application/vnd.kafka.avro.v2+json", "{}")
        .isError(415, "avro");
    curl.get("/topics/bad/partitions/0/offsets").is("{'beginning_offset':0,'end_offset':0}");

    curl.post("/consumers/g", "{'format':'avro'}").isError(415, "schema");
    curl.post("/consumers/g", "{'auto.offset.reset':'soon'}").isError(42204, "'soon'");
    curl.post("/consumers/g", "[]").isError(42200, "object");
    curl.send("POST", "/consumers/g", "text/plain", "{}").isError(415, V2);
    instance("g", "'name':'twice'").post("/offsets", "{'offset':[]}").isError(42200, "'offset'");
    curl.post("/consumers/g", "{'name':'twice'}").isError(40902, "'twice'");
  }

  @Test
  void instancesAreLimitedInNumber() {
    List<Curl> made = new ArrayList<>();
    Curl.Answer answer = curl.post("/consumers/many", "");
    while (answer.status() == 200 && made.size() <= 500) {
      made.add(new Curl(answer.json().getAsJsonObject().get("base_uri").getAsString()));
      answer = curl.post("/consumers/many", "");
    }
    made.forEach(instance -> instance.delete("").isEmpty());

    answer.isError(429, "500 consumer instances");
    curl.post("/consumers/many", "").json();
  }

  /** Sends a GET to the broker, and leaves the answer to the caller. */
  private Socket ask(String path, String host) throws IOException {
    HostAndPort address = HostAndPort.fromString(cluster.node(1).httpAddress());
    var socket = new Socket(address.getHost(), address.getPort());
    socket.setSoTimeout((int) Patience.LIMIT.toMillis());
    socket
        .getOutputStream()
        .write("GET %s HTTP/1.1\r\nHost: %s\r\n\r\n".formatted(path, host).getBytes(UTF_8));
    return socket;
  }

  private void produce(String target, int from, int to) {
    String records =
        IntStream.range(from, to)
            .mapToObj(number -> "{'value':" + number + "}")
            .collect(Collectors.joining(","));
    assertThat(
            curl.send("POST", "/topics/" + target, JSON, "{'records':[" + records + "]}")
                .json()
                .toString())
        .doesNotContain("\"offset\":null");
  }

  private Curl instance(String group, String settings) {
    JsonObject made =
        curl.post("/consumers/" + group, "{" + settings + "}").json().getAsJsonObject();
    return new Curl(made.get("base_uri").getAsString());
  }

  private Curl subscriber(String topic, String group, String settings) {
    Curl instance = instance(group, settings);
    instance.post("/subscription", "{'topics':['" + topic + "']}").isEmpty();
    return instance;
  }

  private static List<Integer> read(Curl instance, int count) {
    List<Integer> values = new ArrayList<>();
    Patience.await(count + " records")
        .until(
            () -> {
              for (JsonElement record : instance.get("/records").json().getAsJsonArray()) {
                values.add(record.getAsJsonObject().get("value").getAsInt());
              }
              return values.size() >= count;
            });
    return values;
  }
}
