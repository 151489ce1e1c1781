package dev.quorumlog.admin.backup;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.DataOutput;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * One entry of a backup's file of times, which has one for each batch.
 *
 * @param millis when the batch was appended, since 1970
 * @param records how many of its records can be read
 */
record AppendTime(long millis, int records) {
  static final int BYTES = Long.BYTES + Integer.BYTES;

  static DataInputStream open(Path file) throws IOException {
    return new DataInputStream(new BufferedInputStream(Files.newInputStream(file)));
  }

  static AppendTime readFrom(DataInputStream in) throws IOException {
    return new AppendTime(in.readLong(), in.readInt());
  }

  void writeTo(DataOutput out) throws IOException {
    out.writeLong(millis);
    out.writeInt(records);
  }
}
