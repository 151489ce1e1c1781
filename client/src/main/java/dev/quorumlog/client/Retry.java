package dev.quorumlog.client;

/** When a failed call may be made again. */
enum Retry {
  /** It changes nothing. */
  READ,
  /** Doing it twice is the same as doing it once. */
  REPEATABLE_WRITE,
  /** Only if it definitely did not happen, and only for as long as an election takes. */
  WRITE,
  /** The caller decides. */
  NEVER
}
