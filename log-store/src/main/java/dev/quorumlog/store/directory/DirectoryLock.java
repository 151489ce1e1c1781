package dev.quorumlog.store.directory;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.quorumlog.store.StoreRefusedException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** Keeps a second process out of a data directory. It ends with the process, however that ends. */
final class DirectoryLock implements AutoCloseable {
  static final String FILE_NAME = "lock";

  private static final int MAX_HOLDER_BYTES = 100;

  /**
   * The holders in this process. Closing any descriptor of a file drops the process's lock on it,
   * so a second attempt from here must not even open the file.
   */
  private static final Map<Path, String> HOLDERS = new HashMap<>();

  private final Path directory;
  private final RandomAccessFile file;
  private boolean released;

  private DirectoryLock(Path directory, RandomAccessFile file) {
    this.directory = directory;
    this.file = file;
  }

  static DirectoryLock take(Path directory, int brokerId) throws IOException {
    Path real = directory.toRealPath();
    String self = "broker " + brokerId + " (pid " + ProcessHandle.current().pid() + ")";
    synchronized (HOLDERS) {
      String holder = HOLDERS.get(real);
      if (holder != null) {
        throw inUse(directory, holder, self);
      }
      RandomAccessFile file = new RandomAccessFile(real.resolve(FILE_NAME).toFile(), "rw");
      try {
        if (file.getChannel().tryLock() == null) {
          throw inUse(directory, readHolder(file), self);
        }
        // In place, which needs no free space.
        file.write(self.getBytes(UTF_8));
        file.setLength(file.getFilePointer());
      } catch (IOException | RuntimeException e) {
        file.close();
        throw e;
      }
      HOLDERS.put(real, self);
      return new DirectoryLock(real, file);
    }
  }

  private static String readHolder(RandomAccessFile file) throws IOException {
    byte[] bytes = new byte[MAX_HOLDER_BYTES];
    int length = file.read(bytes);
    return length <= 0 ? "another process" : new String(bytes, 0, length, UTF_8);
  }

  private static StoreRefusedException inUse(Path directory, String holder, String self) {
    return new StoreRefusedException(
        "The data directory %s is already in use by %s, so %s cannot open it."
            .formatted(directory, holder, self));
  }

  @Override
  public void close() throws IOException {
    synchronized (HOLDERS) {
      if (!released) {
        released = true;
        HOLDERS.remove(directory);
        file.close();
      }
    }
  }
}
