package dev.quorumlog.admin.backup;

import com.google.common.util.concurrent.Futures;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Interruption;
import dev.quorumlog.admin.command.Terminal;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Works through partitions a few at a time, and says how far it has come. */
public final class SideBySide {
  private static final int THREADS = 4;
  private static final long REPORT_NANOS = TimeUnit.SECONDS.toNanos(2);

  private SideBySide() {}

  /** Gives the results in order. The first failure ends the rest, and so does Ctrl-C. */
  public static <T> List<T> run(Terminal terminal, List<Callable<T>> partitions) {
    ExecutorService threads = Executors.newFixedThreadPool(THREADS);
    int done = 0;
    var interruption = new Interruption();
    try {
      var finished = new ExecutorCompletionService<T>(threads);
      List<Future<T>> results = partitions.stream().map(finished::submit).toList();
      long reportedAt = System.nanoTime();
      while (done < results.size()) {
        if (interruption.hasCome()) {
          throw new CommandFailedException("Interrupted.");
        }
        Future<T> next = finished.poll(100, TimeUnit.MILLISECONDS);
        if (next == null) {
          continue;
        }
        next.get();
        done++;
        if (System.nanoTime() - reportedAt > REPORT_NANOS) {
          reportedAt = System.nanoTime();
          terminal.say("Partitions done: " + done + " of " + results.size() + ".");
        }
      }
      return results.stream().map(Futures::getUnchecked).toList();
    } catch (ExecutionException e) {
      throw new CompletionException(e.getCause());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CommandFailedException("Interrupted.");
    } finally {
      threads.shutdownNow();
      if (done < partitions.size()) {
        terminal.say("Stopped unfinished, with %s of %s partitions done.", done, partitions.size());
      }
      interruption.close();
    }
  }
}
