package dev.quorumlog.store;

import java.util.List;
import java.util.OptionalLong;

/**
 * One step of checking a log.
 *
 * @param bytes how much was read; more than zero if any entry was
 * @param nextIndex where to go on; empty at the end of the log
 */
public record LogScrub(long bytes, List<DamagedEntry> damaged, OptionalLong nextIndex) {}
