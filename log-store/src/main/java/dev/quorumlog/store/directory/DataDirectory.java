package dev.quorumlog.store.directory;

import dev.quorumlog.store.Identity;
import dev.quorumlog.store.StoreDamagedException;
import dev.quorumlog.store.StoreFailedException;
import dev.quorumlog.store.StoreRefusedException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.SecureRandom;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;

/**
 * A node's data directory, locked against other processes. It outlives the stores that are opened
 * in it, so a damaged one can be set aside and replaced without letting go of the lock.
 */
public final class DataDirectory implements AutoCloseable {
  private static final String IDENTITY = "identity";
  private static final String DATABASE = "db";
  private static final String SET_ASIDE_PREFIX = "damaged-";
  private static final Pattern OWN_NAMES =
      Pattern.compile("identity(\\.copy)?(\\.new)?|lock|db|damaged-\\d+|lost\\+found");

  private final Path path;
  private final int brokerId;
  private final DirectoryLock lock;

  private DataDirectory(Path path, int brokerId, DirectoryLock lock) {
    this.path = path;
    this.brokerId = brokerId;
    this.lock = lock;
  }

  /**
   * Locks the directory, creating it if need be. Damage is not reported here but by {@link
   * #identity} and by opening the store, so that the caller can {@link #setAside} under the lock.
   *
   * @throws StoreRefusedException if it is in use, is another broker's, has a newer format, is not
   *     a data directory, or cannot be written
   */
  public static DataDirectory lock(Path path, int brokerId) {
    try {
      if (Files.exists(path) && !Files.isDirectory(path)) {
        throw new StoreRefusedException("The data directory " + path + " is not a directory.");
      }
      DurableFiles.createDirectories(path);
      // Before the lock, since taking it writes a file.
      refuseIfForeign(path, brokerId);
      keepPrivate(path);
      return new DataDirectory(path, brokerId, DirectoryLock.take(path, brokerId));
    } catch (IOException e) {
      throw new StoreRefusedException("The data directory " + path + " cannot be used: " + e, e);
    }
  }

  /** A volume's root may belong to another user. The folders that hold records never do. */
  private static void keepPrivate(Path folder) {
    try {
      if (folder.getFileSystem().supportedFileAttributeViews().contains("posix")) {
        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwx------"));
      }
    } catch (IOException e) {
      LoggerFactory.getLogger(DataDirectory.class)
          .info("{} keeps its permissions: {}", folder, e.toString());
    }
  }

  private static void refuseIfForeign(Path path, int brokerId) throws IOException {
    if (Files.exists(path.resolve(IDENTITY))) {
      readIfIntact(path).ifPresent(file -> refuseOtherBroker(path, file.identity(), brokerId));
      return;
    }
    List<String> strangers;
    try (Stream<Path> files = Files.list(path)) {
      strangers =
          files
              .map(file -> String.valueOf(file.getFileName()))
              .filter(name -> !OWN_NAMES.matcher(name).matches())
              .sorted()
              .limit(3)
              .toList();
    }
    if (!strangers.isEmpty()) {
      throw new StoreRefusedException(
          ("The data directory %s holds files that are not quorumlog's, such as %s."
                  + " Set log.dirs to an empty or new directory.")
              .formatted(path, String.join(", ", strangers)));
    }
  }

  private static void refuseOtherBroker(Path path, Identity owner, int brokerId) {
    if (owner.brokerId() != brokerId) {
      throw new StoreRefusedException(
          ("The data directory %s belongs to broker %d, but this is broker %d."
                  + " Correct broker.id or log.dirs.")
              .formatted(path, owner.brokerId(), brokerId));
    }
  }

  /** From the file itself or else from its copy. */
  private static Optional<IdentityFile> readIfIntact(Path path) throws IOException {
    Path file = path.resolve(IDENTITY);
    Optional<IdentityFile> found = readOne(file);
    return found.isPresent() ? found : readOne(DurableFiles.copyOf(file));
  }

  private static Optional<IdentityFile> readOne(Path file) throws IOException {
    try {
      return Files.exists(file) ? Optional.of(IdentityFile.read(file)) : Optional.empty();
    } catch (StoreDamagedException e) {
      return Optional.empty();
    }
  }

  /** Where the directory is. */
  public Path path() {
    return path;
  }

  /**
   * Whose the directory is; empty if no store was ever made in it.
   *
   * @throws StoreDamagedException if that can no longer be told
   */
  public Optional<Identity> identity() {
    return read().map(IdentityFile::identity);
  }

  /**
   * Moves a store that cannot be opened into a new folder. The next store is empty and has a new
   * incarnation. It keeps the cluster id, unless the identity file itself was lost.
   *
   * @return the folder, which nothing ever deletes
   */
  public synchronized Path setAside() {
    try {
      String clusterId = readIfIntact(path).map(file -> file.identity().clusterId()).orElse("");
      Path folder = newFolderAside();
      if (Files.exists(path.resolve(IDENTITY))) {
        DurableFiles.replace(folder.resolve(IDENTITY), Files.readAllBytes(path.resolve(IDENTITY)));
      }
      if (Files.exists(database())) {
        DurableFiles.syncParent(Files.move(database(), folder.resolve(DATABASE)));
      }
      // A crash before this leaves an identity without its database, which is damage again.
      write(newIncarnation(clusterId));
      return folder;
    } catch (IOException e) {
      throw new StoreFailedException("The store in " + path + " cannot be set aside: " + e, e);
    }
  }

  /** Makes a folder for files that cannot be used, which nothing ever deletes. */
  public Path newFolderAside() throws IOException {
    int number = 1;
    while (Files.exists(path.resolve(SET_ASIDE_PREFIX + number))) {
      number++;
    }
    Path folder = Files.createDirectory(path.resolve(SET_ASIDE_PREFIX + number));
    keepPrivate(folder);
    DurableFiles.syncParent(folder);
    return folder;
  }

  public Path identityFile() {
    return path.resolve(IDENTITY);
  }

  public Path database() {
    return path.resolve(DATABASE);
  }

  /** The identity of the store that is about to be opened, made now if there is none. */
  public synchronized IdentityFile establish() throws IOException {
    IdentityFile file = read().orElse(null);
    if (file == null) {
      file = newIncarnation("");
      write(file);
    }
    refuseOtherBroker(path, file.identity(), brokerId);
    if (file.created() && !Files.isDirectory(database())) {
      throw new StoreDamagedException("The database " + database() + " is missing.", null);
    }
    DurableFiles.createDirectories(database());
    keepPrivate(database());
    return file;
  }

  /** Changes the identity file and its copy, and says whether either had other content. */
  public synchronized boolean update(UnaryOperator<IdentityFile> change) {
    return write(change.apply(read().orElseThrow()));
  }

  /** Gives the store a new incarnation, since it may have forgotten what it promised. */
  public void reincarnate() {
    update(file -> file.with(newIncarnation(file.identity().clusterId()).identity()));
  }

  private boolean write(IdentityFile content) {
    Path file = path.resolve(IDENTITY);
    try {
      // The copy is read only if the file itself cannot be, so it must never be the older.
      boolean copyDiffered = DurableFiles.ensure(DurableFiles.copyOf(file), content.encode());
      return DurableFiles.ensure(file, content.encode()) || copyDiffered;
    } catch (IOException e) {
      throw new StoreFailedException("Cannot write " + file + ": " + e, e);
    }
  }

  private Optional<IdentityFile> read() {
    Path file = path.resolve(IDENTITY);
    Optional<IdentityFile> found;
    try {
      found = readIfIntact(path);
    } catch (IOException e) {
      throw new StoreFailedException("Cannot read " + file + ": " + e, e);
    }
    if (found.isEmpty() && Files.exists(file)) {
      throw new StoreDamagedException("The file " + file + " fails its checksum.", null);
    }
    if (found.isEmpty() && Files.exists(database())) {
      throw new StoreDamagedException("The file " + file + " is missing.", null);
    }
    return found;
  }

  private IdentityFile newIncarnation(String clusterId) {
    long incarnation = new SecureRandom().nextLong(1, Long.MAX_VALUE);
    return new IdentityFile(
        IdentityFile.FIRST_FORMAT, new Identity(clusterId, brokerId, incarnation), false);
  }

  /** Releases the lock. */
  @Override
  public void close() {
    try {
      lock.close();
    } catch (IOException e) {
      throw new StoreFailedException("Cannot unlock " + path + ": " + e, e);
    }
  }
}
