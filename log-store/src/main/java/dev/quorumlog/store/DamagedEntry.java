package dev.quorumlog.store;

import dev.quorumlog.raft.Entry;

/**
 * An entry whose payload cannot be read. It keeps its place in the log, and putting an entry at its
 * index repairs it.
 *
 * @param head its index, term, kind and position, and the start of its payload
 * @param payloadBytes the size of the whole payload
 */
public record DamagedEntry(Entry head, int payloadBytes) {}
