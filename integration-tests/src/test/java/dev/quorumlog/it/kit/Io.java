package dev.quorumlog.it.kit;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** File and process calls whose checked failure can only mean that the test is broken. */
public final class Io {
  private Io() {}

  /** A step with no result. */
  public interface Step {
    void run() throws IOException, InterruptedException;
  }

  /** A step with a result. */
  public interface Query<T> {
    T get() throws IOException, InterruptedException;
  }

  public static void run(Step step) {
    get(
        () -> {
          step.run();
          return null;
        });
  }

  public static <T> T get(Query<T> query) {
    try {
      return query.get();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }

  public static List<Path> list(Path directory) {
    try (var entries = get(() -> Files.list(directory))) {
      return entries.sorted().toList();
    }
  }

  public static void deleteTree(Path directory) {
    if (Files.exists(directory)) {
      run(() -> MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE));
    }
  }
}
