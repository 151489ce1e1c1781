package dev.quorumlog.store;

/**
 * One step of checking the files that the store mends by itself.
 *
 * @param name the file that was checked, after which the next step goes on
 * @param remainingBytes the size of the files that come after it
 */
public record FileScrub(String name, long bytes, long remainingBytes) {}
