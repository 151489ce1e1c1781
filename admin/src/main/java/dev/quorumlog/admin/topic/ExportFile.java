package dev.quorumlog.admin.topic;

import dev.quorumlog.admin.command.OwnerOnly;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import org.jspecify.annotations.Nullable;

/**
 * A file of records that only its owner can read, and that takes an earlier one's place only once
 * it is whole and synced. A pipe or a device is written as it is.
 */
final class ExportFile implements AutoCloseable {
  private final Path file;
  private final @Nullable Path draft;
  private final FileChannel channel;
  private final OutputStream out;

  ExportFile(Path named) throws IOException {
    boolean isFile = Files.isRegularFile(named);
    file = isFile ? named.toRealPath() : named;
    if (isFile || !Files.exists(named)) {
      draft = Path.of(file + ".partial");
      Files.deleteIfExists(draft);
      channel = OwnerOnly.createFile(draft);
    } else {
      draft = null;
      channel = FileChannel.open(file, StandardOpenOption.WRITE);
    }
    out = new BufferedOutputStream(Channels.newOutputStream(channel));
  }

  OutputStream out() {
    return out;
  }

  void finish() throws IOException {
    out.flush();
    if (draft != null) {
      channel.force(true);
      Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    }
  }

  @Override
  public void close() throws IOException {
    channel.close();
    if (draft != null) {
      Files.deleteIfExists(draft);
    }
  }
}
