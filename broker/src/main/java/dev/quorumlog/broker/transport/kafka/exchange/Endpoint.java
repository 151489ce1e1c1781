package dev.quorumlog.broker.transport.kafka.exchange;

import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.ErrorCode;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.ApiVersionsResponseData.ApiVersion;
import org.apache.kafka.common.protocol.ApiMessage;

/**
 * One of Kafka's APIs, as far as it is spoken here.
 *
 * @param firstFlexible the first version whose headers have tagged fields
 */
public record Endpoint<Q extends ApiMessage>(
    int key,
    String name,
    int oldest,
    int newest,
    int firstFlexible,
    Supplier<Q> emptyRequest,
    BiFunction<Exchange, Q, CompletableFuture<? extends ApiMessage>> translation) {
  static final int PRODUCE = 0;
  public static final int API_VERSIONS = 18;

  /** The same API, answered in another way. */
  public Endpoint<Q> by(BiFunction<Exchange, Q, CompletableFuture<? extends ApiMessage>> other) {
    return new Endpoint<>(key, name, oldest, newest, firstFlexible, emptyRequest, other);
  }

  public boolean isProduce() {
    return key == PRODUCE;
  }

  public boolean supports(short version) {
    return version >= oldest && version <= newest;
  }

  /** librdkafka compresses only for a broker that lists Produce from v0, so Kafka does too. */
  public ApiVersion advertised() {
    return new ApiVersion()
        .setApiKey((short) key)
        .setMinVersion((short) (isProduce() ? 0 : oldest))
        .setMaxVersion((short) newest);
  }

  /** The answer, in v0, to a version of ApiVersions that is newer than this listener. */
  public ApiVersionsResponseData unsupportedVersion() {
    var answer =
        new ApiVersionsResponseData().setErrorCode(Codes.of(ErrorCode.UNSUPPORTED_VERSION));
    answer.apiKeys().add(advertised());
    return answer;
  }

  public short requestHeaderVersion(short version) {
    return (short) (version >= firstFlexible ? 2 : 1);
  }

  /** A client reads the header of ApiVersions before it knows which version was understood. */
  public short responseHeaderVersion(short version) {
    return (short) (version >= firstFlexible && key != API_VERSIONS ? 1 : 0);
  }
}
