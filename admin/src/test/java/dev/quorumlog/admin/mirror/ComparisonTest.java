package dev.quorumlog.admin.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ReadResult;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ComparisonTest {
  private static final int FEW_KEYS = 3;

  @Test
  void logsThatDifferOnlyInLeaderEpochsAreTheSame() {
    assertThat(compare(false, log(1, "0:a=1", "1:b=2"), log(9, "0:a=1", "1:b=2"))).isNull();
  }

  @Test
  void theFirstOffsetThatDiffersIsFound() {
    Side source = log(1, "0:a=1", "1:b=2", "2:c=3");

    assertThat(compare(false, source, log(1, "0:a=1", "1:b=X", "2:c=X")))
        .hasToString("at offset 1: the batches differ");
    assertThat(compare(false, source, log(1, "0:a=1", "2:c=3")))
        .hasToString("at offset 1: only the source has it");
    assertThat(compare(false, log(1, "0:a=1", "2:c=3"), source))
        .hasToString("at offset 1: only the copy has it");
  }

  @Test
  void compactionExcusesOnlyARecordThatALaterOneReplaces() {
    Side whole = log(1, "0:a=1", "1:b=1", "2:a=2", "3:b", "4:c=1");

    assertThat(compare(true, log(1, "2:a=2", "4:c=1"), whole)).isNull();
    assertThat(compare(true, whole, log(1, "2:a=2", "4:c=1"))).isNull();
    assertThat(compare(true, log(1, "2:a=2", "4:c=1"), log(1, "0:a=1")))
        .as("replaced beyond the copy's end")
        .isNull();
    assertThat(compare(true, log(1, "2:a=2", "4:c=1"), log(1, "1:b=1", "2:a=2", "4:c=1")))
        .isEqualTo(
            new Comparison.Difference(1, "the source has deleted or aborted this record", true));
    assertThat(compare(true, whole, log(1, "4:c=1")))
        .hasToString("at offset 2: only the source has it");
  }

  @Test
  void moreKeysThanFitAreComparedInSeveralWalks() {
    List<String> old = IntStream.range(0, 50).mapToObj(i -> i + ":k" + i + "=old").toList();
    List<String> newer =
        IntStream.range(0, 50).mapToObj(i -> (50 + i) + ":k" + i + "=new").toList();

    for (int deleted = 0; deleted < 49; deleted += 7) {
      List<String> kept = new ArrayList<>(newer);
      kept.remove(deleted);
      Side source = log(1, kept.toArray(String[]::new));
      Side copy = log(1, Iterables.toArray(Iterables.concat(old, kept), String.class));

      assertThat(compare(true, source, copy).offset()).isEqualTo(deleted);
    }
  }

  private static Comparison.Difference compare(boolean compacted, Side source, Side copy) {
    return new Comparison(source, copy, compacted, FEW_KEYS).firstDifference();
  }

  /** A batch for each OFFSET:KEY=VALUE, or OFFSET:KEY for a tombstone. */
  private static Side log(int epoch, String... records) {
    NavigableMap<Long, ByteString> batches = new TreeMap<>();
    for (String record : records) {
      String[] parts = record.split("[:=]");
      ByteString value = parts.length == 2 ? null : ByteString.copyFromUtf8(parts[2]);
      byte[] batch = new BatchBuilder().append(1, ByteString.copyFromUtf8(parts[1]), value).build();
      ByteBuffer.wrap(batch).putLong(0, Long.parseLong(parts[0])).putInt(12, epoch);
      batches.put(Long.valueOf(parts[0]), ByteString.copyFrom(batch));
    }
    return new Side() {
      @Override
      public Bounds bounds() {
        return new Bounds(0, batches.lastKey() + 1, batches.lastKey() + 1);
      }

      @Override
      public LogWalk walk(long start, long end, Isolation isolation) {
        return new LogWalk(
            read ->
                ReadResult.newBuilder()
                    .addAllBatches(Iterables.limit(batches.tailMap(read.getOffset()).values(), 2))
                    .build(),
            new TopicPartition("t", 0),
            start,
            end,
            isolation);
      }
    };
  }
}
