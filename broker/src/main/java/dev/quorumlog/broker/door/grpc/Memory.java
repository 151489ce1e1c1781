package dev.quorumlog.broker.door.grpc;

import dev.quorumlog.broker.api.Api;

/**
 * What the door's calls may hold between them.
 *
 * @param sentAhead a flow-control window for each stream that the door has stopped reading
 */
record Memory(Admission requests, Admission answers, Allowance sentAhead) {
  Memory(Api api) {
    this(
        new Admission(api.memory()),
        new Admission(api.answerMemory()),
        new Allowance(2 * api.memory().limitBytes()));
  }
}
