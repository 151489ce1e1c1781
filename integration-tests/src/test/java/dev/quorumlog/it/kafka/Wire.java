package dev.quorumlog.it.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.HostAndPort;
import dev.quorumlog.it.kit.Patience;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.MessageUtil;

/** A connection that sends exactly the requests that it is given. */
final class Wire implements AutoCloseable {
  private final Socket socket;
  private int correlationId;

  Wire(String address) throws IOException {
    HostAndPort parts = HostAndPort.fromString(address);
    socket = new Socket(parts.getHost(), parts.getPort());
    socket.setSoTimeout((int) Patience.LIMIT.toMillis());
    socket.setTcpNoDelay(true);
  }

  ApiMessage ask(ApiMessage request, int version) throws IOException {
    ApiKeys key = ApiKeys.forId(request.apiKey());
    RequestHeaderData header =
        new RequestHeaderData()
            .setRequestApiKey(key.id)
            .setRequestApiVersion((short) version)
            .setCorrelationId(++correlationId)
            .setClientId("wire");
    ByteBuffer head =
        MessageUtil.toByteBufferAccessor(header, key.requestHeaderVersion((short) version))
            .buffer();
    ByteBuffer body = MessageUtil.toByteBufferAccessor(request, (short) version).buffer();
    int size = head.remaining() + body.remaining();
    socket
        .getOutputStream()
        .write(ByteBuffer.allocate(4 + size).putInt(size).put(head).put(body).array());

    DataInputStream in = new DataInputStream(socket.getInputStream());
    ByteBufferAccessor frame = new ByteBufferAccessor(ByteBuffer.wrap(in.readNBytes(in.readInt())));
    assertThat(
            new ResponseHeaderData(frame, key.responseHeaderVersion((short) version))
                .correlationId())
        .isEqualTo(correlationId);
    ApiMessage answer = key.messageType.newResponse();
    answer.read(frame, (short) version);
    return answer;
  }

  /** Whether these bytes make the broker hang up without a word. */
  boolean isClosedBy(byte[] bytes) throws IOException {
    socket.getOutputStream().write(bytes);
    try {
      return socket.getInputStream().read() < 0;
    } catch (SocketException reset) {
      return true;
    }
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
