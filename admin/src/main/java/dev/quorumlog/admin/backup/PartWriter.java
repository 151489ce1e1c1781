package dev.quorumlog.admin.backup;

import com.google.common.hash.Hashing;
import com.google.common.hash.HashingOutputStream;
import com.google.protobuf.ByteString;
import dev.quorumlog.admin.command.OwnerOnly;
import dev.quorumlog.records.BatchHeader;
import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** Writes the two files of one {@link Part}. */
final class PartWriter implements AutoCloseable {
  private final int number;
  private final HashedFile batches;
  private final HashedFile times;
  private long endOffset;
  private long records;
  private long sizeBytes;

  PartWriter(Part.Place place, int number) throws IOException {
    this.number = number;
    batches = new HashedFile(place.batches(number));
    times = new HashedFile(place.times(number));
  }

  void add(ByteString batch, AppendTime time) throws IOException {
    batch.writeTo(batches.out);
    time.writeTo(times.out);
    endOffset = BatchHeader.of(batch).lastOffset() + 1;
    records += time.records();
    sizeBytes += batch.size();
  }

  long sizeBytes() {
    return sizeBytes;
  }

  /** Syncs and closes the files. */
  Part finish() throws IOException {
    String timesHash = times.sync();
    var written = new Part.Times(times.channel.size(), timesHash);
    var part = new Part(number, endOffset, records, sizeBytes, batches.sync(), written);
    close();
    return part;
  }

  @Override
  public void close() throws IOException {
    batches.channel.close();
    times.channel.close();
  }

  private static final class HashedFile {
    private final FileChannel channel;
    private final HashingOutputStream hashed;
    private final DataOutputStream out;

    HashedFile(Path file) throws IOException {
      channel = OwnerOnly.createFile(file);
      hashed = new HashingOutputStream(Hashing.sha256(), Channels.newOutputStream(channel));
      out = new DataOutputStream(new BufferedOutputStream(hashed, 1 << 16));
    }

    String sync() throws IOException {
      out.flush();
      channel.force(true);
      return hashed.hash().toString();
    }
  }
}
