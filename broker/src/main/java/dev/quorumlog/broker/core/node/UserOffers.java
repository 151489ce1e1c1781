package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.host.DiskQueue;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.UserVersions;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.UserHistory;
import dev.quorumlog.internal.UserOffer;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.StoreReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;

/**
 * A node that missed {@code cluster recover} may know of later changes to users than the node that
 * it chose. It keeps them through the rollback, on disk, until the controller has taken them.
 */
final class UserOffers {
  private static final String PREFIX = "user-offer/";
  private static final int RETRY_MILLIS = 500;

  private final Services services;
  private final Router router;
  private final NavigableMap<String, UserOffer> byRow = new TreeMap<>();
  private boolean sending;

  UserOffers(Services services, Router router, StoreReader store) {
    this.services = services;
    this.router = router;
    store
        .rows(DiskQueue.CATALOG)
        .subMap(PREFIX, PREFIX + Character.MAX_VALUE)
        .forEach((row, bytes) -> byRow.put(row, Stored.parse(UserOffer.parser(), bytes)));
    sendSoon();
  }

  /** Runs a rollback of the metadata, and saves in the same write what it takes from users. */
  void keepThrough(Runnable rollback) {
    ClusterMetadata metadata = services.metadata();
    List<UserOffer> before = new ArrayList<>();
    for (UserHistory history : metadata.userHistories()) {
      UserRecord deleted = UserRecord.newBuilder().setName(history.getName()).build();
      before.add(
          UserOffer.newBuilder()
              .setVersion(history.getVersion())
              .setUser(Objects.requireNonNullElse(metadata.user(history.getName()), deleted))
              .build());
    }
    rollback.run();
    for (UserOffer offer : before) {
      String name = offer.getUser().getName();
      if (UserVersions.isNews(offer.getVersion(), metadata.userHistory(name))) {
        String row = PREFIX + offer.getVersion().getGeneration() + "/" + name;
        byRow.put(row, offer);
        services.disk().add(new Change.PutRow(DiskQueue.CATALOG, row, offer.toByteString()));
      }
    }
    sendSoon();
  }

  private void sendSoon() {
    if (!sending && !byRow.isEmpty()) {
      sending = true;
      services.timers().soon(this::sendNext);
    }
  }

  private void sendNext() {
    Map.Entry<String, UserOffer> next = byRow.firstEntry();
    sending = next != null;
    if (next != null) {
      router.callController(
          PeerOperations.OFFER_USER,
          next.getValue(),
          Reply.of(
              done -> {
                if (byRow.remove(next.getKey(), next.getValue())) {
                  services.disk().add(new Change.RemoveRow(DiskQueue.CATALOG, next.getKey()));
                }
                services.timers().soon(this::sendNext);
              },
              refusal -> services.timers().after(RETRY_MILLIS, this::sendNext)));
    }
  }
}
