package dev.quorumlog.broker.transport.peer;

import dev.quorumlog.broker.contract.env.PeerMessage;
import java.util.List;

/** The bytes that a link would send, for tests that have no socket. */
public final class WholeFrame {
  private WholeFrame() {}

  public static byte[] of(List<PeerMessage> messages) {
    Frame frame = new Frame();
    messages.forEach(message -> PeerCodec.put(frame, message));
    return frame.toByteArray();
  }
}
