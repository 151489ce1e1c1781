package dev.quorumlog.admin.records;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.quorumlog.client.ConsumerRecord;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.records.Header;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.WithNull;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RecordJsonTest {
  @Property(seed = "1", tries = 500)
  void whatConsumePrintsReadsBackAsTheSameRecord(
      @ForAll @WithNull byte[] key, @ForAll @WithNull String value, @ForAll @WithNull byte[] note) {
    var record =
        new ConsumerRecord(
            "a",
            2,
            7,
            1234,
            bytes(key),
            value == null ? null : ByteString.copyFromUtf8(value),
            List.of(new Header("h", bytes(note)), new Header("h", ByteString.EMPTY)),
            0);

    ProducerRecord read = RecordJson.parse("b", ByteString.copyFrom(RecordJson.line(record)));

    assertThat(read)
        .isEqualTo(
            new ProducerRecord("b", 2, 1234L, record.key(), record.value(), record.headers()));
  }

  @Test
  void onlyBytesThatAreNotUtf8AreEncoded() {
    var record =
        new ConsumerRecord(
            "a", 0, 1, 2, bytes(new byte[] {-1}), ByteString.copyFromUtf8("<é>\n"), List.of(), 0);

    assertThat(new String(RecordJson.line(record), UTF_8))
        .isEqualTo(
            "{\"partition\":0,\"offset\":1,\"timestamp\":2,\"key_base64\":\"/w==\",\"value\":\"<é>\\n\",\"headers\":[]}\n");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      hello|not JSON
      {value: "a"}|not JSON
      {"value": "a"} {"value": "b"}|not JSON
      ["a"]|must be a JSON object
      {"id": 1}|has the field "id"
      {"key": "a"}|for a tombstone
      {"value": {"id": 1}}|must be a string or null
      {"value": "\\ud800"}|not JSON
      {"value_base64": "!"}|not Base64
      {"value": "a", "value_base64": "YQ=="}|has both
      {"value": "a", "timestamp": 1.5}|whole number
      {"value": "a", "partition": -1}|whole number
      {"value": "a", "headers": [{"value": "b"}]}|no "key"
      """)
  void aLineThatCouldBeMisreadIsRefused(String line, String cause) {
    assertThatThrownBy(() -> RecordJson.parse("t", ByteString.copyFromUtf8(line)))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(cause);
  }

  private static ByteString bytes(byte[] bytes) {
    return bytes == null ? null : ByteString.copyFrom(bytes);
  }
}
