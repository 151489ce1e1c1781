package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.broker.transport.peer.PeerCodec;
import dev.quorumlog.broker.transport.peer.WholeFrame;
import dev.quorumlog.internal.Heartbeat;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * One direction between two nodes: an ordered stream of messages, and heartbeats beside it. Like a
 * TCP connection, the stream either delivers in order or breaks, and its sender hears of the loss
 * once a new connection works.
 */
final class SimLink {
  /** What a cut does to the stream. */
  enum State {
    OPEN,
    /** Messages wait, and arrive late if the cut heals. */
    HOLDING,
    /** The connection has timed out. */
    DROPPING
  }

  private static final int MAX_HELD = 200;

  private final SimCluster cluster;
  private final SimNode from;
  private final SimNode to;
  private final Dice dice;
  private final Deque<List<PeerMessage>> inFlight = new ArrayDeque<>();
  private State state = State.OPEN;
  private boolean dialled;
  private boolean connected;
  private boolean connecting;
  private boolean lostSomething;
  private int connection;
  private int arrived;
  private long lastArrivalMicros;
  private long lastHeartbeatMicros;
  private int extraMicros;

  SimLink(SimCluster cluster, SimNode from, SimNode to, Dice dice) {
    this.cluster = cluster;
    this.from = from;
    this.to = to;
    this.dice = dice;
  }

  boolean isDialled() {
    return dialled;
  }

  void setDialled(boolean wanted) {
    dialled = wanted;
    if (wanted) {
      reconnect();
    } else {
      breakConnection();
    }
  }

  void setState(State next) {
    state = next;
    if (next == State.DROPPING) {
      breakConnection();
    } else if (next == State.OPEN) {
      deliverArrived();
      reconnect();
    }
  }

  /** Delays the stream, as bulk data would, and leaves the heartbeats alone. */
  void congest(int millis) {
    extraMicros = millis * 1000;
  }

  /** Loses all that is in flight. A new connection follows if it can. */
  void breakConnection() {
    lostSomething |= !inFlight.isEmpty();
    inFlight.clear();
    arrived = 0;
    connection++;
    connected = false;
    reconnect();
  }

  /** The sender's process has ended. What it had sent may still arrive. */
  void senderExited(long bootId, boolean connectionsClosed) {
    boolean noticed = connectionsClosed && state == State.OPEN;
    dialled = false;
    connected = false;
    if (!noticed || dice.percent(50)) {
      breakConnection();
    }
    lostSomething = false;
    if (noticed && bootId != 0) {
      int boot = to.boots();
      long atMicros = Math.max(lastHeartbeatMicros, cluster.time.nowMicros() + delayMicros());
      cluster.time.at(
          atMicros,
          () -> {
            if (to.boots() == boot) {
              to.input(node -> node.linkBroken(from.id, bootId));
            }
          });
    }
  }

  void reconnect() {
    if (connected || connecting || !canConnect()) {
      return;
    }
    connecting = true;
    cluster.time.afterMicros(
        2L * delayMicros() + dice.spread(100, 100_000),
        () -> {
          connecting = false;
          connected = canConnect();
          if (connected && lostSomething) {
            lostSomething = false;
            cluster.trace.detail(() -> from + " link to " + to + " is reset");
            from.input(node -> node.linkReset(to.id));
          }
        });
  }

  void heartbeat(Heartbeat heartbeat) {
    if (!connected || state != State.OPEN) {
      return;
    }
    cluster.tally.heard(heartbeat);
    int boot = to.boots();
    lastHeartbeatMicros = Math.max(lastHeartbeatMicros, cluster.time.nowMicros() + delayMicros());
    cluster.time.at(
        lastHeartbeatMicros,
        () -> {
          if (to.boots() == boot && state == State.OPEN) {
            to.input(node -> node.onHeartbeat(heartbeat));
          }
        });
  }

  void send(List<PeerMessage> messages) {
    for (PeerMessage message : messages) {
      cluster.invariants.messageSent(message);
      cluster.trace.detail(
          () -> from + (connected ? " -> " : " -x ") + to + " " + Trace.text(message));
    }
    if (!connected) {
      lostSomething = true;
      return;
    }
    inFlight.add(cluster.shape.encodeMessages() ? overTheWire(messages) : List.copyOf(messages));
    if (inFlight.size() > MAX_HELD && state == State.HOLDING) {
      breakConnection();
      return;
    }
    int sentOn = connection;
    lastArrivalMicros =
        Math.max(lastArrivalMicros, cluster.time.nowMicros() + delayMicros() + extraMicros);
    cluster.time.at(
        lastArrivalMicros,
        () -> {
          if (sentOn == connection) {
            arrived++;
            deliverArrived();
          }
        });
  }

  private List<PeerMessage> overTheWire(List<PeerMessage> messages) {
    byte[] frame = WholeFrame.of(messages);
    cluster.tally.sent(messages, frame.length);
    return PeerCodec.decode(frame);
  }

  private void deliverArrived() {
    for (; state == State.OPEN && arrived > 0; arrived--) {
      List<PeerMessage> messages = inFlight.remove();
      to.input(node -> node.receive(from.id, messages));
    }
  }

  private boolean canConnect() {
    return dialled && state == State.OPEN && to.isRunning();
  }

  private int delayMicros() {
    int usual = cluster.shape.networkMicros();
    return dice.percent(2) && cluster.isRough()
        ? dice.between(usual, 10 * usual)
        : dice.between(usual / 2, usual);
  }
}
