package dev.quorumlog.store.index;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.quorumlog.store.directory.DurableFiles;
import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.util.List;
import java.util.Set;
import java.util.jar.JarEntry;
import java.util.zip.CRC32;
import org.rocksdb.RocksDB;
import org.rocksdb.util.Environment;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Loads RocksDB's native code from a per-user cache. Left alone, RocksDB unpacks 17 MB into a new
 * temporary file at each start, and a killed process leaves that file behind.
 */
public final class NativeLibrary {
  private static final Logger LOG = LoggerFactory.getLogger(NativeLibrary.class);
  private static final Set<PosixFilePermission> OWNER_ONLY =
      PosixFilePermissions.fromString("rwx------");

  private static boolean loaded;

  private NativeLibrary() {}

  public static synchronized void load() {
    if (!loaded && !loadFrom(userCache()) && !loadFrom(temporaryCache())) {
      RocksDB.loadLibrary();
    }
    loaded = true;
  }

  private static Path userCache() {
    String configured = System.getenv("XDG_CACHE_HOME");
    return configured == null || configured.isEmpty()
        ? Path.of(System.getProperty("user.home"), ".cache", "quorumlog-native")
        : Path.of(configured, "quorumlog-native");
  }

  private static Path temporaryCache() {
    return Path.of(
        System.getProperty("java.io.tmpdir"),
        "quorumlog-native-" + System.getProperty("user.name"));
  }

  private static boolean loadFrom(Path cache) {
    try {
      if (!cache.isAbsolute()) {
        return false;
      }
      RocksDB.loadLibrary(List.of(unpack(cache).toString()));
      return true;
    } catch (IOException | UnsupportedOperationException | UnsatisfiedLinkError e) {
      LOG.debug("RocksDB's native library cannot be kept in {}", cache, e);
      return false;
    }
  }

  /** Returns a folder in the cache that holds an intact copy of the library. */
  static Path unpack(Path cache) throws IOException {
    URL packed = RocksDB.class.getResource("/" + Environment.getJniLibraryFileName("rocksdb"));
    if (packed == null || !(packed.openConnection() instanceof JarURLConnection jar)) {
      throw new IOException("No jar holds a library for this platform");
    }
    JarEntry entry = jar.getJarEntry();
    createPrivate(cache);
    Path folder = Files.createDirectories(cache.resolve(Long.toHexString(entry.getCrc())));
    // The name that RocksDB.loadLibrary(paths) looks for, which is not the name in the jar.
    Path library = folder.resolve(Environment.getJniLibraryFileName("rocksdbjni"));
    if (!Files.exists(library) || checksum(library) != entry.getCrc()) {
      Path draft = folder.resolve(ProcessHandle.current().pid() + DurableFiles.DRAFT_SUFFIX);
      try (InputStream in = jar.getInputStream()) {
        Files.copy(in, draft, StandardCopyOption.REPLACE_EXISTING);
        Files.move(draft, library, StandardCopyOption.ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(draft);
      }
    }
    return folder;
  }

  /** Code is loaded from here, so nobody else may be able to put a file in. */
  private static void createPrivate(Path cache) throws IOException {
    Files.createDirectories(cache, PosixFilePermissions.asFileAttribute(OWNER_ONLY));
    PosixFileAttributes found =
        Files.readAttributes(cache, PosixFileAttributes.class, NOFOLLOW_LINKS);
    if (!found.isDirectory()
        || !found.permissions().equals(OWNER_ONLY)
        || !found.owner().equals(currentUser(cache))) {
      throw new IOException(cache + " is not private to this user");
    }
  }

  /** Asks the file system, since a container's user often has no name. */
  private static UserPrincipal currentUser(Path writable) throws IOException {
    Path probe = Files.createTempFile(writable, "owner", null);
    try {
      return Files.getOwner(probe);
    } finally {
      Files.delete(probe);
    }
  }

  private static long checksum(Path file) throws IOException {
    CRC32 crc = new CRC32();
    byte[] buffer = new byte[64 << 10];
    try (InputStream in = Files.newInputStream(file)) {
      for (int length = in.read(buffer); length >= 0; length = in.read(buffer)) {
        crc.update(buffer, 0, length);
      }
    }
    return crc.getValue();
  }
}
