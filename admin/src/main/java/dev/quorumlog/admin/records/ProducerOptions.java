package dev.quorumlog.admin.records;

import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.client.Producer;
import dev.quorumlog.records.Compression;
import dev.quorumlog.v1.Acks;
import java.time.Duration;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How records are sent. */
public final class ProducerOptions {
  @Option(
      names = "--acks",
      paramLabel = "all|1|0",
      description = "Wait for a quorum of disks (the default), the leader's, or none.")
  private String acks = "all";

  @Option(
      names = "--compression",
      paramLabel = "CODEC",
      description = "none (the default), gzip, snappy, lz4 or zstd.")
  private Compression compression = Compression.NONE;

  @Option(
      names = "--linger-ms",
      paramLabel = "N",
      description = "How long a batch waits for more records.")
  private @Nullable Integer lingerMillis;

  @Option(names = "--batch-size", paramLabel = "BYTES", description = "The size of a full batch.")
  private @Nullable Integer batchBytes;

  Acks acks() {
    return switch (acks.toLowerCase(Locale.ROOT)) {
      case "all", "-1" -> Acks.ACKS_ALL;
      case "1" -> Acks.ACKS_LEADER;
      case "0" -> Acks.ACKS_NONE;
      default -> throw new WrongUsageException("--acks must be all, 1 or 0, not '" + acks + "'.");
    };
  }

  /** Applies these options over whatever defaults the builder has. */
  public Producer build(Producer.Builder builder) {
    builder.acks(acks()).compression(compression);
    if (lingerMillis != null) {
      WrongUsageException.requireRange("--linger-ms", lingerMillis, 0, 60_000);
      builder.linger(Duration.ofMillis(lingerMillis));
    }
    if (batchBytes != null) {
      WrongUsageException.requireRange("--batch-size", batchBytes, 0, 16 << 20);
      builder.batchSize(batchBytes);
    }
    return builder.build();
  }
}
