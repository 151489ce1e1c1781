package dev.quorumlog.broker.core.table;

/** The logic on top of one replica of a table: its state, and what it does while it leads. */
public interface TableMachine extends TableState {
  /** This replica leads, and has applied every write that was committed before. */
  void lead(TableLeader leader);

  /** It no longer leads. The leader's open replies have been refused. */
  void resign();

  /** Called about ten times a second while it leads. */
  void tick();
}
