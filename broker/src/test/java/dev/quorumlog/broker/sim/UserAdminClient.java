package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.UserChange;
import java.util.ArrayList;
import java.util.List;

/** Creates users and deletes them. A deletion that a surviving disk has stored must stand. */
final class UserAdminClient extends Client {
  private record Deletion(String user, SimNode node, SimDisk disk) {}

  private final List<Deletion> stored = new ArrayList<>();
  private int users;

  UserAdminClient(SimCluster cluster, Dice dice) {
    super(cluster, dice, "users");
  }

  @Override
  void start() {
    UserChange.Builder change = UserChange.newBuilder().setUser("u" + users++);
    send(
        change.setCreate(Password.newBuilder().setStamp(users)),
        () ->
            send(
                change.setDelete(Done.getDefaultInstance()),
                () -> {
                  noteDisks(change.getUser());
                  start();
                }));
  }

  /** Whether, with all faults over, no such user is back. */
  boolean isSettled() {
    return stored.stream()
        .filter(each -> each.node().isReady() && each.node().disk() == each.disk())
        .allMatch(
            each ->
                each.node().replica(GroupId.CONTROLLER).services().metadata().user(each.user())
                    == null);
  }

  private void send(UserChange.Builder change, Runnable then) {
    Runnable next = () -> later(dice.between(100, 2000), then);
    connection.call(
        anyBroker(),
        PeerOperations.DECIDE_USER,
        change.build(),
        Reply.of(done -> next.run(), refusal -> next.run()));
  }

  private void noteDisks(String user) {
    for (SimNode node : cluster.nodes()) {
      Replica metadata = node.replica(GroupId.CONTROLLER);
      if (metadata != null) {
        var rows = node.disk().store.rows(metadata.slot());
        if (rows.containsKey("r/user-history/" + user) && !rows.containsKey("r/user/" + user)) {
          stored.add(new Deletion(user, node, node.disk()));
        }
      }
    }
  }
}
