package dev.quorumlog.broker.core.scrub;

import dev.quorumlog.broker.contract.env.Disk;
import dev.quorumlog.store.FileScrub;
import java.util.Optional;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Has the store check its own files, one for each step. */
final class FileWalk implements Walk {
  private static final Logger LOG = LoggerFactory.getLogger(FileWalk.class);

  private final Disk disk;
  private FileScrub last = new FileScrub("", 0, 0);
  private long checkedBytes;
  private int failures;
  private boolean ended;

  FileWalk(Disk disk) {
    this.disk = disk;
  }

  @Override
  public void step(int maxBytes, Consumer<Step> then) {
    String name = last.name();
    disk.read(
        store -> Checked.of(() -> Optional.ofNullable(store.scrubFileAfter(name))),
        checked -> then.accept(took(checked)));
  }

  private Step took(Checked<Optional<FileScrub>> checked) {
    if (checked instanceof Checked.Read<Optional<FileScrub>> read) {
      failures = 0;
      ended = read.result().isEmpty();
      last = read.result().orElse(new FileScrub("", 0, 0));
      checkedBytes += last.bytes();
      return new Step(last.bytes(), false);
    }
    if (++failures == Checked.MAX_TRIES
        && checked instanceof Checked.Failed<Optional<FileScrub>> failed) {
      LOG.error("The scrubber cannot read the store's own files: {}", failed.cause());
      ended = true;
    }
    return new Step(0, true);
  }

  @Override
  public boolean isDone() {
    return ended;
  }

  @Override
  public Progress progress() {
    int unreadable = failures == Checked.MAX_TRIES ? 1 : 0;
    return new Progress(checkedBytes, ended ? 0 : last.remainingBytes(), unreadable);
  }
}
