package dev.quorumlog.admin.mirror;

import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.admin.mirror.source.Fetcher;
import dev.quorumlog.admin.mirror.source.Source;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadResult;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;

/** Reads single partitions on both sides, through changes of leader. For one thread. */
record Sides(Source source, Fetcher fetcher, Target target) implements AutoCloseable {
  static Sides of(Source source, Target target) {
    return new Sides(source, source.newFetcher(), target);
  }

  Side atSource(TopicPartition partition) {
    return side(partition, () -> source.bounds(List.of(partition)), fetcher::read);
  }

  Side inCopy(TopicPartition partition) {
    return side(partition, () -> target.bounds(List.of(partition)), target.admin()::readBatches);
  }

  Comparison comparison(TopicPartition partition, boolean compacted) {
    return new Comparison(atSource(partition), inCopy(partition), compacted, Comparison.MAX_KEYS);
  }

  private Side side(
      TopicPartition partition,
      Supplier<Map<TopicPartition, Bounds>> look,
      Function<PartitionRead, ReadResult> reader) {
    return new Side() {
      @Override
      public Bounds bounds() {
        return Objects.requireNonNull(target.patiently(look).get(partition));
      }

      @Override
      public LogWalk walk(long start, long end, Isolation isolation) {
        return new LogWalk(
            read -> target.patiently(() -> reaching(end, read, reader.apply(read))),
            partition,
            start,
            end,
            isolation);
      }
    };
  }

  /** A new leader may for a moment show less than its predecessor did. */
  private static ReadResult reaching(long end, PartitionRead read, ReadResult result) {
    long limit =
        read.getIsolation() == Isolation.READ_COMMITTED
            ? result.getStableOffset()
            : result.getEndOffset();
    if (result.getBatchesCount() == 0 && limit < end) {
      throw new QuorumlogException(
          ErrorCode.OFFSET_NOT_AVAILABLE,
          "%s-%s cannot be read up to offset %s"
              .formatted(read.getTopic(), read.getPartition(), end),
          false);
    }
    return result;
  }

  @Override
  public void close() {
    fetcher.close();
  }
}
