package dev.quorumlog.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;
import org.rocksdb.Status;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Remembers the first thing that went wrong with a database, on whichever thread. A failure ends
 * writing until the next start. Damage ends reading too, and is noted on disk, since the next start
 * would not come across it.
 */
final class Health {
  /** How the operating system words EIO. */
  static final String UNREADABLE = "Input/output error";

  private static final Logger LOG = LoggerFactory.getLogger(Health.class);
  private static final String DAMAGE_NOTE = "DAMAGED";

  private final Path database;
  private volatile @Nullable StoreDamagedException damage;
  private volatile @Nullable StoreFailedException failure;

  Health(Path database) {
    this.database = database;
  }

  /** Throws if an earlier run found damage. */
  void checkNoDamageNoted() throws IOException {
    Path note = database.resolve(DAMAGE_NOTE);
    if (Files.exists(note)) {
      throw new StoreDamagedException(new String(Files.readAllBytes(note), UTF_8).strip(), null);
    }
  }

  void checkReadable() {
    StoreDamagedException found = damage;
    if (found != null) {
      throw new StoreDamagedException(String.valueOf(found.getMessage()), found);
    }
  }

  void checkWritable() {
    checkReadable();
    StoreFailedException found = failure;
    if (found != null) {
      throw new StoreFailedException(String.valueOf(found.getMessage()), found);
    }
  }

  /** Running out of file descriptors, say, fails one read and harms nothing. */
  RuntimeException readFailed(RocksDBException e) {
    String reason = String.valueOf(e.getMessage());
    return isDamage(e.getStatus())
        ? damaged(reason, e)
        : new StoreFailedException("Cannot read the store in " + database + ": " + reason, e);
  }

  RuntimeException writeFailed(@Nullable Status status, Throwable cause) {
    String reason = status == null ? String.valueOf(cause.getMessage()) : status.getState();
    if (isCorruption(status)) {
      return damaged(reason, cause);
    }
    StoreFailedException found =
        new StoreFailedException("Cannot write the store in " + database + ": " + reason, cause);
    if (failure == null) {
      failure = found;
    }
    return found;
  }

  synchronized StoreDamagedException damaged(String reason, @Nullable Throwable cause) {
    StoreDamagedException found = describeDamage(database, reason, cause);
    if (damage == null) {
      damage = found;
      try {
        DurableFiles.replace(
            database.resolve(DAMAGE_NOTE), (found.getMessage() + "\n").getBytes(UTF_8));
      } catch (IOException e) {
        LOG.warn("The damage in {} could not be noted there", database, e);
      }
    }
    return found;
  }

  static StoreDamagedException describeDamage(
      Path database, String reason, @Nullable Throwable cause) {
    return new StoreDamagedException("The store in " + database + " is damaged: " + reason, cause);
  }

  static boolean isCorruption(@Nullable Status status) {
    return status != null && status.getCode() == Status.Code.Corruption;
  }

  /** Whether a failed read means that stored bytes are wrong, gone or unreadable. */
  static boolean isDamage(@Nullable Status status) {
    if (status == null) {
      return false;
    }
    String state = String.valueOf(status.getState());
    return switch (status.getCode()) {
      case Corruption, NotFound -> true;
      case IOError -> state.contains("No such file") || state.contains(UNREADABLE);
      default -> false;
    };
  }
}
