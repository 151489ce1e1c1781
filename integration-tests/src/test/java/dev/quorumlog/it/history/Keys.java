package dev.quorumlog.it.history;

/** Records' keys. They follow from their names, so that a history need not hold them. */
public final class Keys {
  private static final int COUNT = 200;

  private Keys() {}

  public static String of(String name) {
    return "k" + Math.floorMod(name.hashCode(), COUNT);
  }
}
