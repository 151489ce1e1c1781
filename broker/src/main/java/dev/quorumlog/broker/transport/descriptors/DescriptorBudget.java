package dev.quorumlog.broker.transport.descriptors;

import com.google.common.primitives.Ints;
import com.sun.management.UnixOperatingSystemMXBean;
import dev.quorumlog.store.StoreOptions;
import java.lang.management.ManagementFactory;

/**
 * How the open files that a process may have are divided. Clients get what the others leave.
 *
 * @param limit what {@code ulimit -n} allows
 */
public record DescriptorBudget(int limit) {
  /** Below this, the shares are too small to work with. */
  public static final int MIN_LIMIT = 512;

  /** Jars, event loops, listeners, key files, the doctor's probes and sockets being refused. */
  private static final int JVM = 192;

  /** The JVM has by now raised its soft limit to the hard one. */
  public static DescriptorBudget ofThisProcess() {
    long limit =
        ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
            ? unix.getMaxFileDescriptorCount()
            : -1;
    return new DescriptorBudget(limit < 0 ? Integer.MAX_VALUE : Ints.saturatedCast(limit));
  }

  public int store() {
    return Math.min(limit / 4, StoreOptions.MAX_OPEN_FILES);
  }

  /** Each other node takes four: two that it dials, and two that this one does. */
  public int peers() {
    return Math.min(limit / 8, 4096);
  }

  public int clients() {
    return limit - JVM - store() - peers();
  }
}
