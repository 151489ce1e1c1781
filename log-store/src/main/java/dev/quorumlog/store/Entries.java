package dev.quorumlog.store;

import dev.quorumlog.raft.Entry;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a read of a log found.
 *
 * @param intact entries in order, each of which has passed its checksum
 * @param damaged the entry after those, if the read ended because it is damaged
 */
public record Entries(List<Entry> intact, @Nullable DamagedEntry damaged) {}
