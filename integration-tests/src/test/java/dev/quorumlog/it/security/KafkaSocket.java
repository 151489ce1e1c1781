package dev.quorumlog.it.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.quorumlog.it.kit.Patience;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.protocol.types.Struct;

/** A connection to the Kafka listener that sends exactly what it is given. */
final class KafkaSocket implements AutoCloseable {
  static final String CLOSED = "closed";

  record Api(ApiKeys key, short oldest, short newest) {}

  private final Socket socket;

  KafkaSocket(SSLContext tls, int port) throws IOException {
    this(tls.getSocketFactory().createSocket("127.0.0.1", port));
  }

  KafkaSocket(Socket socket) throws IOException {
    this.socket = socket;
    socket.setSoTimeout((int) Patience.LIMIT.toMillis());
    socket.setTcpNoDelay(true);
  }

  /** Signs in with PLAIN, and gives the last answer. */
  String signIn(String user, String password) throws IOException {
    return authenticate("PLAIN", "\0" + user + "\0" + password);
  }

  /** The same with OAUTHBEARER. */
  String showToken(String token) throws IOException {
    return authenticate("OAUTHBEARER", "n,,\1auth=Bearer " + token + "\1\1");
  }

  private String authenticate(String mechanism, String message) throws IOException {
    ask(new SaslHandshakeRequestData().setMechanism(mechanism), 1);
    return ask(new SaslAuthenticateRequestData().setAuthBytes(message.getBytes(UTF_8)), 2);
  }

  List<Api> advertised() throws IOException {
    return Pattern.compile("apiKey=(\\d+), minVersion=(\\d+), maxVersion=(\\d+)")
        .matcher(ask(new ApiVersionsRequestData(), 0))
        .results()
        .map(
            found -> {
              ApiKeys key = ApiKeys.forId(Integer.parseInt(found.group(1)));
              return new Api(
                  key,
                  (short) Math.max(key.oldestVersion(), Short.parseShort(found.group(2))),
                  Short.parseShort(found.group(3)));
            })
        .toList();
  }

  String ask(ApiMessage request, int version) throws IOException {
    return ask(
        ApiKeys.forId(request.apiKey()),
        (short) version,
        MessageUtil.toByteBufferAccessor(request, (short) version).buffer());
  }

  String ask(ApiKeys key, short version, Struct request) throws IOException {
    ByteBuffer body = ByteBuffer.allocate(request.sizeOf());
    request.writeTo(body);
    return ask(key, version, body.flip());
  }

  /** The answer as text, or {@link #CLOSED}. */
  private String ask(ApiKeys key, short version, ByteBuffer body) throws IOException {
    var header = new RequestHeaderData().setRequestApiKey(key.id).setRequestApiVersion(version);
    ByteBuffer head =
        MessageUtil.toByteBufferAccessor(header, key.requestHeaderVersion(version)).buffer();
    int size = head.remaining() + body.remaining();
    ByteBuffer frame = send(size, ByteBuffer.allocate(size).put(head).put(body).array());
    if (frame == null) {
      return CLOSED;
    }
    ByteBufferAccessor input = new ByteBufferAccessor(frame);
    new ResponseHeaderData().read(input, key.responseHeaderVersion(version));
    ApiMessage answer = key.messageType.newResponse();
    answer.read(input, version);
    return answer.toString();
  }

  /** Announces a frame of that size, and gives the answer; null if the broker hangs up. */
  ByteBuffer send(int size, byte[] bytes) throws IOException {
    try {
      socket
          .getOutputStream()
          .write(ByteBuffer.allocate(4 + bytes.length).putInt(size).put(bytes).array());
      DataInputStream in = new DataInputStream(socket.getInputStream());
      return ByteBuffer.wrap(in.readNBytes(in.readInt()));
    } catch (EOFException | SocketException | SSLException hungUp) {
      return null;
    }
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
