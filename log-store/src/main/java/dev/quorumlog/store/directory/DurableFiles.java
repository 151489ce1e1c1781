package dev.quorumlog.store.directory;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;

/** Changes to small files and directories that survive a power cut. */
public final class DurableFiles {
  /** Ends the name of a file that is still being written. */
  public static final String DRAFT_SUFFIX = ".new";

  private DurableFiles() {}

  /** Where a file's second copy is, in the same folder. */
  public static Path copyOf(Path file) {
    return file.resolveSibling(file.getFileName() + ".copy");
  }

  /** Replaces a small file unless it has this content, and says whether it had another. */
  public static boolean ensure(Path file, byte[] content) throws IOException {
    boolean existed = Files.exists(file);
    if (existed && hasContent(file, content)) {
      return false;
    }
    replace(file, content);
    return existed;
  }

  private static boolean hasContent(Path file, byte[] content) {
    try {
      return Files.size(file) == content.length && Arrays.equals(Files.readAllBytes(file), content);
    } catch (IOException unreadable) {
      return false;
    }
  }

  /** The start of a small file. One that opens but cannot be read is damaged, and gives nothing. */
  public static byte[] readStart(Path file, int maxBytes) throws IOException {
    try (FileChannel in = FileChannel.open(file)) {
      ByteBuffer bytes = ByteBuffer.allocate((int) Math.min(maxBytes, in.size()));
      return DirectIo.readFully(in, bytes, 0) ? bytes.array() : new byte[0];
    }
  }

  /** Writes all that remains of a buffer, and returns the position after it. */
  public static long writeFully(FileChannel file, ByteBuffer bytes, long position)
      throws IOException {
    long next = position;
    while (bytes.hasRemaining()) {
      next += file.write(bytes, next);
    }
    return next;
  }

  /** After a crash the file has either its old content or the new. */
  public static void replace(Path file, byte[] content) throws IOException {
    Path draft = file.resolveSibling(file.getFileName() + DRAFT_SUFFIX);
    try (FileChannel channel = FileChannel.open(draft, CREATE, TRUNCATE_EXISTING, WRITE)) {
      writeFully(channel, ByteBuffer.wrap(content), 0);
      channel.force(true);
    }
    Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    syncParent(file);
  }

  public static void createDirectories(Path directory) throws IOException {
    if (Files.isDirectory(directory)) {
      return;
    }
    Path parent = directory.toAbsolutePath().getParent();
    if (parent != null) {
      createDirectories(parent);
    }
    Files.createDirectories(directory);
    syncParent(directory);
  }

  /** Makes the name of a new or moved file durable. */
  public static void syncParent(Path file) throws IOException {
    Path parent = file.toAbsolutePath().getParent();
    // Only POSIX systems let a directory be opened.
    if (parent != null && file.getFileSystem().supportedFileAttributeViews().contains("posix")) {
      try (FileChannel channel = FileChannel.open(parent, READ)) {
        channel.force(true);
      }
    }
  }
}
