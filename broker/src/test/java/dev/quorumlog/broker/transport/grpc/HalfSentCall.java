package dev.quorumlog.broker.transport.grpc;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.grpc.MethodDescriptor;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Map;

/** A call whose message stops half way, in bare HTTP/2, since no gRPC client does that. */
final class HalfSentCall implements AutoCloseable {
  private static final int DATA = 0;
  private static final int HEADERS = 1;
  private static final int SETTINGS = 4;
  private static final int END_HEADERS = 4;
  private static final int ACK = 1;
  private static final int FRAME_BYTES = 16_000;

  private final Socket socket;
  private final DataOutputStream out;
  private final StringBuilder received = new StringBuilder();

  /** {@code sentBytes} must fit the listener's flow-control window. */
  HalfSentCall(int port, MethodDescriptor<?, ?> method, int sentBytes) throws IOException {
    socket = new Socket(InetAddress.getLoopbackAddress(), port);
    out = new DataOutputStream(socket.getOutputStream());
    out.writeBytes("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    frame(SETTINGS, 0, 0, new byte[0]);
    frame(SETTINGS, ACK, 0, new byte[0]);
    var headers = new ByteArrayOutputStream();
    Map.of(":method", "POST", ":scheme", "http", ":path", "/" + method.getFullMethodName())
        .forEach((name, value) -> literal(headers, name, value));
    literal(headers, "content-type", "application/grpc");
    literal(headers, "te", "trailers");
    frame(HEADERS, END_HEADERS, 1, headers.toByteArray());
    frame(DATA, 0, 1, ByteBuffer.allocate(5).put((byte) 0).putInt(2 * sentBytes).array());
    for (int sent = 0; sent < sentBytes; sent += FRAME_BYTES) {
      frame(DATA, 0, 1, new byte[FRAME_BYTES]);
    }
  }

  /** Whether trailers have come. gRPC does not compress short headers. */
  boolean isRefused() throws IOException {
    byte[] bytes = socket.getInputStream().readNBytes(socket.getInputStream().available());
    return received.append(new String(bytes, ISO_8859_1)).indexOf("grpc-status") >= 0;
  }

  private static void literal(ByteArrayOutputStream headers, String name, String value) {
    headers.writeBytes(
        ("\0" + (char) name.length() + name + (char) value.length() + value).getBytes(ISO_8859_1));
  }

  private void frame(int type, int flags, int stream, byte[] payload) throws IOException {
    out.write(
        ByteBuffer.allocate(9 + payload.length)
            .putInt(payload.length << 8 | type)
            .put((byte) flags)
            .putInt(stream)
            .put(payload)
            .array());
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
