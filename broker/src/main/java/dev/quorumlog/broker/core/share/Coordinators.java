package dev.quorumlog.broker.core.share;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Reply;

/** The way from any broker to a group's coordinator. */
public interface Coordinators {
  <Q extends Message, R extends Message> void call(
      Operation<Q, R> operation, Q request, Reply<R> reply);
}
