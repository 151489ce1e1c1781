package dev.quorumlog.broker.transport.kafka;

import dev.quorumlog.broker.transport.kafka.exchange.MemoryClaim;
import dev.quorumlog.broker.transport.kafka.exchange.Shared;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import java.util.concurrent.Executor;

/** Finds memory for a connection's next frame: first while it arrives, and then as a request. */
final class FrameMemory {
  /** Roughly what a request costs beyond its frame. */
  private static final int REQUEST_OVERHEAD_BYTES = 1024;

  private final Shared shared;
  private final Executor loop;
  private final Runnable onGranted;
  private final MemoryClaim ordinaryFrame;
  private MemoryClaim largeFrame;
  private MemoryClaim request;
  private boolean awaited;

  /** {@code onGranted} runs on the loop when memory that was awaited has come. */
  FrameMemory(Shared shared, Executor loop, Runnable onGranted) {
    this.shared = shared;
    this.loop = loop;
    this.onGranted = onGranted;
    ordinaryFrame = new MemoryClaim(shared.ordinaryFrames(), loop);
    largeFrame = new MemoryClaim(shared.largeFrames(), loop);
    request = new MemoryClaim(shared.api().memory(), loop);
  }

  boolean isAwaited() {
    return awaited;
  }

  /** Whether a frame may be given its array before all of it has arrived. */
  boolean holdArriving(int sizeBytes) {
    return sizeBytes <= Limits.FREE_BYTES
        || hold(sizeBytes > Limits.LARGE_FRAME_BYTES ? largeFrame : ordinaryFrame, sizeBytes);
  }

  /** Whether a whole frame may become a request. A small one that is alone always may. */
  boolean holdRequest(int sizeBytes, boolean isAlone) {
    return (sizeBytes <= Limits.FREE_BYTES && isAlone)
        || hold(request, sizeBytes + REQUEST_OVERHEAD_BYTES);
  }

  /** The frame has arrived. Gives the claim that its request must release. */
  MemoryClaim handOver(int sizeBytes) {
    MemoryClaim taken = request;
    request = new MemoryClaim(shared.api().memory(), loop);
    ordinaryFrame.release();
    if (largeFrame.isHeld() && sizeBytes > shared.largeFrames().limitBytes()) {
      // It was let in for being alone, so no other may arrive while it is in memory.
      taken.releaseWith(largeFrame);
      largeFrame = new MemoryClaim(shared.largeFrames(), loop);
    }
    largeFrame.release();
    return taken;
  }

  /** Lets others past a frame that has stalled. False if that takes closing its connection. */
  boolean makeWay(int stalledMillis) {
    return ordinaryFrame.makeWay(stalledMillis) && largeFrame.makeWay(stalledMillis);
  }

  void release() {
    ordinaryFrame.release();
    largeFrame.release();
    request.release();
  }

  private boolean hold(MemoryClaim claim, int bytes) {
    awaited = !claim.isHeld() && !claim.acquire(bytes, this::granted);
    return !awaited;
  }

  private void granted() {
    awaited = false;
    onGranted.run();
  }
}
