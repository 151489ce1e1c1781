package dev.quorumlog.broker.transport.grpc;

import dev.quorumlog.broker.service.api.Api;

/**
 * What the listener's calls may hold between them.
 *
 * @param sentAhead a flow-control window for each stream that the listener has stopped reading
 */
record Memory(Admission requests, Admission answers, Allowance sentAhead) {
  Memory(Api api) {
    this(
        new Admission(api.memory()),
        new Admission(api.answerMemory()),
        new Allowance(2 * api.memory().limitBytes()));
  }
}
