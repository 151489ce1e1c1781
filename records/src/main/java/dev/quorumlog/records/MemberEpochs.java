package dev.quorumlog.records;

/** What a member sends in place of its epoch, in a group whose coordinator assigns. */
public final class MemberEpochs {
  public static final int JOIN = 0;
  public static final int LEAVE = -1;

  /** A static member stops, and keeps its partitions until its session ends. */
  public static final int AWAY = -2;

  private MemberEpochs() {}
}
