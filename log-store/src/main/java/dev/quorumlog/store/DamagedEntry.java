package dev.quorumlog.store;

import dev.quorumlog.raft.Entry;

/**
 * An entry whose payload cannot be read. It keeps its place in the log, and putting an entry at its
 * index repairs it.
 *
 * @param head its index, term, kind and position, and the start of its payload
 * @param payloadBytes the size of the whole payload
 */
public record DamagedEntry(Entry head, int payloadBytes) {
  /** The reverse of {@link #standIn}. */
  public static DamagedEntry of(Entry standIn) {
    return new DamagedEntry(
        standIn.withPayload(standIn.payload()), standIn.payload().size() + standIn.missingBytes());
  }

  /** The head, marked with how much of the payload it lacks, to hold the entry's place in a log. */
  public Entry standIn() {
    return head.standingFor(payloadBytes);
  }
}
