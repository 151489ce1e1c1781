package dev.quorumlog.broker.core.scrub;

import dev.quorumlog.broker.core.cluster.Timers;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.replica.Damage;
import dev.quorumlog.broker.core.replica.Holes;
import dev.quorumlog.broker.core.replica.Repairs;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.store.StoreReader;
import dev.quorumlog.v1.ScrubStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Starts passes and paces their reads, of which one at a time is under way. */
public final class Scrubber {
  private static final int MAX_HOLES = 100;
  private static final int FIRST_PASS_MILLIS = 5000;
  private static final int BETWEEN_PASSES_MILLIS = 600_000;
  private static final int RETRY_MILLIS = 1000;

  /** No wait is longer, so that a new rate soon takes effect. */
  private static final int MAX_WAIT_MILLIS = 1000;

  private static final int STEPS_PER_SECOND = 8;
  private static final int MAX_STEP_BYTES = 1 << 20;

  private final Services services;
  private final Replicas replicas;
  private final StoreReader store;
  private final QuarantineDamage quarantineDamage;
  private final LastPass lastPass;

  private @Nullable Pass pass;
  private Timers.Timer timer;
  private boolean reading;
  private long nextPassMillis;

  /** What has been read ahead of the rate, as of {@link #owedAtMillis}. */
  private double owedBytes;

  private long owedAtMillis;
  private long scrubbedBytes;
  private Walk.Progress lastProgress = new Walk.Progress(0, 0, 0);

  public Scrubber(Services services, Replicas replicas, StoreReader store) {
    this.services = services;
    this.replicas = replicas;
    this.store = store;
    quarantineDamage = new QuarantineDamage(replicas.quarantines(), services.metadata());
    lastPass = new LastPass(services, store);
    nextPassMillis = services.nowMillis() + FIRST_PASS_MILLIS;
    timer = services.timers().at(nextPassMillis, this::proceed);
  }

  /** Starts a pass now, in place of any that is under way. */
  void start(long bytesPerSecond) {
    begin(OptionalLong.of(bytesPerSecond));
    proceedAfter(0);
  }

  public ScrubStatus status() {
    List<Damage> open = replicas.repairs().open();
    Repairs.Counts counts = replicas.repairs().counts();
    Walk.Progress progress = pass == null ? lastProgress : pass.progress();
    int inQuarantine = quarantineDamage.remaining();
    ScrubStatus.Builder status =
        ScrubStatus.newBuilder()
            .setBootId(services.peers().bootId())
            .setRunning(pass != null)
            .setBytesPerSecond(bytesPerSecond())
            .setCheckedBytes(progress.checkedBytes())
            .setRemainingBytes(progress.remainingBytes())
            .setUnreadable(Math.max(lastProgress.unreadable(), progress.unreadable()))
            .setScrubbedBytes(scrubbedBytes)
            .setFoundEntries(counts.found() + quarantineDamage.found())
            .setRepairedEntries(counts.repaired() + quarantineDamage.found() - inQuarantine)
            .setUnrepairedEntries(open.size() + inQuarantine)
            .setQuarantinedEntries(inQuarantine)
            .setFetchedBytes(counts.fetchedBytes())
            .setFileRepairs(store.fileRepairs());
    Holes.of(services.metadata(), open).stream().limit(MAX_HOLES).forEach(status::addHoles);
    lastPass.ageMillis().ifPresent(status::setLastPassAgeMs);
    return status.build();
  }

  private void begin(OptionalLong bytesPerSecond) {
    List<ScrubbedLog> logs = new ArrayList<>();
    replicas.all().forEach(replica -> logs.add(new ScrubbedLog.OfReplica(replicas, replica)));
    replicas
        .quarantines()
        .all()
        .forEach(record -> logs.add(new ScrubbedLog.OfQuarantine(quarantineDamage, record)));
    pass =
        new Pass(
            new FileWalk(services.env().disk()),
            new LogWalk(services.env().disk(), logs, services.env().random()),
            bytesPerSecond);
  }

  private void proceed() {
    if (reading) {
      return;
    }
    long now = services.nowMillis();
    long rate = bytesPerSecond();
    owedBytes = Math.max(0, owedBytes - (now - owedAtMillis) / 1000.0 * rate);
    owedAtMillis = now;
    if (rate == 0) {
      pass = null;
    } else if (pass == null && now >= nextPassMillis && !replicas.all().isEmpty()) {
      // A node that has joined no cluster has nothing to check, and must stay empty.
      begin(OptionalLong.empty());
    }
    if (pass == null) {
      proceedAfter(Math.max(MAX_WAIT_MILLIS, nextPassMillis - now));
    } else if (pass.isDone()) {
      end(pass);
    } else if (owedBytes > 0) {
      proceedAfter(Math.min(MAX_WAIT_MILLIS, (long) Math.ceil(owedBytes * 1000 / rate)));
    } else {
      step(pass.next(), (int) Math.min(MAX_STEP_BYTES, Math.max(1, rate / STEPS_PER_SECOND)));
    }
  }

  private void step(Walk walk, int maxBytes) {
    reading = true;
    long before = walk.progress().checkedBytes();
    walk.step(
        maxBytes,
        step -> {
          reading = false;
          scrubbedBytes += walk.progress().checkedBytes() - before;
          owedBytes += step.costBytes();
          proceedAfter(step.failed() ? RETRY_MILLIS : 0);
        });
  }

  private void end(Pass ended) {
    pass = null;
    lastProgress = ended.progress();
    if (lastProgress.unreadable() == 0) {
      lastPass.endedNow();
    }
    nextPassMillis = services.nowMillis() + BETWEEN_PASSES_MILLIS;
    proceedAfter(BETWEEN_PASSES_MILLIS);
  }

  private void proceedAfter(long millis) {
    timer.cancel();
    timer = services.timers().after(millis, this::proceed);
  }

  private long bytesPerSecond() {
    long setting = services.metadata().settings().scrubBytesPerSecond();
    return pass == null ? setting : pass.bytesPerSecond().orElse(setting);
  }
}
