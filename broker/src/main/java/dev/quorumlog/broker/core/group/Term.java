package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.core.table.TableLeader;

/** All that a coordinator holds only while it leads. The next leader builds it from the rows. */
final class Term {
  final Ledger ledger;
  final JoinCalls joins;
  final MemberCalls members;
  final CommitCalls commits;
  final FetchCalls fetches;
  final OperatorCalls operators;
  final Sweep sweep;

  private final LiveGroups groups;
  private final MetadataCatchUp catchUp;
  private final Rewinds rewinds;

  Term(CoordinatorContext context, GroupRows rows, TableLeader table) {
    ledger = new Ledger(table);
    groups = new LiveGroups(context, ledger);
    catchUp = new MetadataCatchUp(context);
    rewinds = new Rewinds(context, rows, ledger);
    sweep = new Sweep(context, rows, ledger, groups, rewinds);
    joins = new JoinCalls(context, groups);
    members = new MemberCalls(context, groups);
    HeldChanges held = new HeldChanges(catchUp);
    commits = new CommitCalls(context, rows, ledger, groups, held);
    fetches = new FetchCalls(context, rows, ledger, catchUp, rewinds);
    operators = new OperatorCalls(context, rows, ledger, groups, held);
    groups.load(rows.groups());
  }

  void tick() {
    groups.tick();
    catchUp.tick();
    sweep.tick();
    rewinds.tick();
  }

  void end() {
    ledger.close();
    catchUp.abandon();
    groups.all().forEach(group -> group.refuseWaiting(Ledger.NOT_COORDINATOR));
  }
}
