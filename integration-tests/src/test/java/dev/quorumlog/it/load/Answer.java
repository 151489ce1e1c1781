package dev.quorumlog.it.load;

import com.google.protobuf.Any;
import com.google.protobuf.ByteString;
import com.google.rpc.ErrorInfo;
import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.Refusal;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.StatusProto;

/** How a write ended. The offset is -1, and the error and message say why, unless it is done. */
public record Answer(Outcome outcome, long offset, String error, String message) {
  static Answer done(long offset) {
    return new Answer(Outcome.DONE, offset, "", "");
  }

  static Answer unknown(Throwable cause) {
    return new Answer(Outcome.UNKNOWN, -1, cause.getClass().getSimpleName(), cause.toString());
  }

  static Answer of(Refusal refusal, long offset) {
    if (refusal.getCode() == ErrorCode.NONE) {
      return done(offset);
    }
    Outcome outcome = refusal.getMayHaveBeenWritten() ? Outcome.UNKNOWN : Outcome.REFUSED;
    return new Answer(outcome, -1, refusal.getCode().name(), refusal.getMessage());
  }

  /** Reads the error's name and outcome as a program with only generated stubs would. */
  public static Answer of(StatusRuntimeException failure) {
    for (Any detail : StatusProto.fromThrowable(failure).getDetailsList()) {
      if (detail.is(ErrorInfo.class)) {
        ErrorInfo info = Io.get(() -> detail.unpack(ErrorInfo.class));
        boolean refused = info.getMetadataOrDefault("outcome", "").equals("not_written");
        return new Answer(
            refused ? Outcome.REFUSED : Outcome.UNKNOWN,
            -1,
            info.getReason(),
            failure.getMessage());
      }
    }
    return unknown(failure);
  }

  /** Makes one plain Produce call, with no retry. */
  static Answer toProduce(LogGrpc.LogBlockingStub log, Partition to, byte[] value, Acks acks) {
    var request =
        ProduceRequest.newBuilder()
            .setTopic(to.topic())
            .setPartition(to.number())
            .setAcks(acks)
            .addRecords(
                PlainRecord.newBuilder()
                    .setKey(ByteString.copyFrom(Values.keyOf(value)))
                    .setValue(ByteString.copyFrom(value)));
    try {
      var result = log.produce(request.build()).getResults(0);
      return of(result.getRefusal(), result.getOffset());
    } catch (StatusRuntimeException failure) {
      return of(failure);
    }
  }

  public boolean isDone() {
    return outcome == Outcome.DONE;
  }
}
