package dev.quorumlog.broker.transport.peer;

import com.google.common.base.Throwables;
import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.internal.Heartbeat;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All that goes to one other node: heartbeats on one connection, frames on another. One event loop.
 */
final class Link {
  static final int TICK_MILLIS = 1000;

  private static final Logger log = LoggerFactory.getLogger(Link.class);

  /** A frame ends at the first message past this size, which the collector handles cheaply. */
  private static final int FRAME_BYTES = 256 << 10;

  /** A probe waits behind the frames before it, which get a tick for each of these. */
  private static final int SLOWEST_BYTES_A_TICK = 1 << 20;

  /**
   * @param queueBytes frames that wait for one node; one message of any size may go past it
   * @param silentTicks how long a connection may leave a probe unanswered
   */
  record Limits(long queueBytes, int silentTicks) {}

  private final int node;
  private final Outlet.Route route;
  private final Limits limits;
  private final PeerEvents events;
  private final Outlet<Heartbeat> heartbeats;
  private final Outlet<Frame> frames;
  private final Deque<Frame> queue = new ArrayDeque<>();
  private long queuedBytes;
  private long bytesSinceProbe;
  private long bytesBeforeProbe;
  private boolean lostMessages;
  private @Nullable Heartbeat unsentHeartbeat;
  private String loggedState = "";

  Link(int node, Outlet.Route route, Limits limits, PeerEvents events) {
    this.node = node;
    this.route = route;
    this.limits = limits;
    this.events = events;
    heartbeats =
        new Outlet<>(
            route, Wire.HEARTBEATS, Heartbeat::getDefaultInstance, new HeartbeatListener());
    frames = new Outlet<>(route, Wire.FRAMES_OUT, this::frameProbe, new FrameListener());
  }

  boolean leadsTo(Outlet.Route other) {
    return route.address().equals(other.address());
  }

  /** Connects without waiting for the next retry. */
  void open() {
    heartbeats.open();
    frames.open();
  }

  /** Makes the link report a reset once it works, as when it takes the place of another. */
  void assumeLoss() {
    lostMessages = true;
  }

  void heartbeat(Heartbeat heartbeat) {
    unsentHeartbeat = heartbeat;
    writeHeartbeat();
  }

  void send(List<PeerMessage> messages) {
    for (PeerMessage message : messages) {
      if (!frames.isOpenOrOpening() || queuedBytes >= limits.queueBytes()) {
        lostMessages = true;
        break;
      }
      Frame frame = queue.peekLast();
      if (frame == null || frame.sizeBytes() >= FRAME_BYTES) {
        frame = new Frame();
        queue.add(frame);
      } else {
        queuedBytes -= frame.sizeBytes();
      }
      PeerCodec.put(frame, message);
      queuedBytes += frame.sizeBytes();
    }
    writeFrames();
  }

  /** Replaces connections that have died without a word. */
  void tick() {
    long allowance = limits.silentTicks() + 1 + bytesBeforeProbe / SLOWEST_BYTES_A_TICK;
    if (heartbeats.tick() >= limits.silentTicks()) {
      heartbeats.replace("it does not answer");
      frames.replace("it does not answer");
    } else if (frames.tick() >= allowance) {
      frames.replace("it does not answer");
    }
  }

  /** Returns the connections, which end once they have sent what they hold. */
  List<ManagedChannel> close() {
    return Stream.concat(frames.close(), heartbeats.close()).toList();
  }

  private Frame frameProbe() {
    bytesBeforeProbe = bytesSinceProbe;
    bytesSinceProbe = 0;
    return new Frame();
  }

  private void writeHeartbeat() {
    if (unsentHeartbeat != null && heartbeats.isWritable()) {
      heartbeats.write(unsentHeartbeat);
      unsentHeartbeat = null;
    }
  }

  private void writeFrames() {
    while (!queue.isEmpty() && frames.isWritable()) {
      Frame frame = queue.remove();
      queuedBytes -= frame.sizeBytes();
      bytesSinceProbe += frame.sizeBytes();
      frames.write(frame);
    }
    if (lostMessages && queue.isEmpty() && frames.isWritable()) {
      lostMessages = false;
      events.linkReset(node);
    }
  }

  /** A link is retried several times a second, so only a change is worth a line. */
  private void logState(String state) {
    if (!state.equals(loggedState)) {
      loggedState = state;
      log.info("The link to node {} at {} is {}", node, route.address(), state);
    }
  }

  private final class HeartbeatListener implements Outlet.Listener {
    @Override
    public void writable() {
      if (heartbeats.isWritable()) {
        logState("up");
      }
      writeHeartbeat();
    }

    @Override
    public void ended(boolean wasOpen, Status status) {
      if (status.getCode() == Status.Code.FAILED_PRECONDITION) {
        logState("refused: " + status.getDescription());
      } else if (!loggedState.startsWith("down")) {
        Throwable cause = status.getCause();
        String why =
            cause == null ? status.getDescription() : Throwables.getRootCause(cause).getMessage();
        logState("down: " + (why == null ? "it was closed" : why));
      }
    }
  }

  private final class FrameListener implements Outlet.Listener {
    @Override
    public void writable() {
      writeFrames();
    }

    @Override
    public void ended(boolean wasOpen, Status status) {
      lostMessages |= wasOpen || !queue.isEmpty();
      queue.clear();
      queuedBytes = 0;
      bytesSinceProbe = 0;
      bytesBeforeProbe = 0;
    }
  }
}
