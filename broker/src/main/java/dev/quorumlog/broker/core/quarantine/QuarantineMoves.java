package dev.quorumlog.broker.core.quarantine;

import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.cluster.Peer;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.StrandedLots;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.internal.QuarantinePage;
import dev.quorumlog.internal.QuarantinePageRequest;
import dev.quorumlog.internal.QuarantineRecord;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.store.Entries;
import dev.quorumlog.store.StoreReader;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayList;
import java.util.List;

/**
 * Copies the quarantine of a broker that is being decommissioned, a lot at a time, to the first
 * broker that stays and has room. The controller lets it go only once the copies are reported.
 */
public final class QuarantineMoves {
  private static final int CHECK_MILLIS = 500;
  private static final int PAGE_BYTES = 1 << 20;
  private static final int TIMEOUT_MILLIS = 10_000;

  private final Services services;
  private final Quarantines quarantines;
  private final Calls calls;
  private boolean copying;

  public QuarantineMoves(Services services, Quarantines quarantines, Calls calls) {
    this.services = services;
    this.quarantines = quarantines;
    this.calls = calls;
    services.timers().every(() -> CHECK_MILLIS, this::copyNext);
  }

  public void register(Handlers handlers) {
    handlers.on(PeerOperations.READ_QUARANTINE, this::read);
  }

  private void copyNext() {
    List<NodeRecord> nodes = services.metadata().nodes();
    if (copying
        || !services.metadata().hasFormat(StrandedLots.FORMAT)
        || nodes.stream()
            .filter(this::canTake)
            .findFirst()
            .filter(node -> node.getInfo().getId() == services.nodeId())
            .isEmpty()) {
      return;
    }
    nodes.stream()
        .filter(
            node -> node.getDecommissioning() && services.peers().isLive(node.getInfo().getId()))
        .flatMap(node -> StrandedLots.on(services.metadata(), node.getInfo()).stream())
        .filter(lot -> !quarantines.hasCopyOf(lot))
        .findFirst()
        .ifPresent(
            lot -> {
              copying = true;
              copy(lot, quarantines.stage(), 1);
            });
  }

  private boolean canTake(NodeRecord node) {
    int id = node.getInfo().getId();
    Peer peer = services.peers().get(id);
    return node.getInfo().getBroker()
        && !node.getDecommissioning()
        && services.peers().isLive(id)
        && !(peer == null ? services.health().isDiskFull() : peer.heartbeat().getDiskFull());
  }

  private void copy(QuarantineRecord lot, long slot, long firstIndex) {
    calls.call(
        lot.getBroker(),
        PeerOperations.READ_QUARANTINE,
        QuarantinePageRequest.newBuilder().setLot(lot).setFirstIndex(firstIndex).build(),
        TIMEOUT_MILLIS,
        Reply.of(page -> store(lot, slot, page), refusal -> abandon(slot)));
  }

  private void store(QuarantineRecord lot, long slot, QuarantinePage page) {
    if (!services.metadata().exists(GroupId.of(lot.getGroup()))) {
      abandon(slot);
      return;
    }
    for (QuarantinePage.Batch batch : page.getBatchesList()) {
      Position position =
          new Position(
              batch.getEndOffset(),
              batch.getTotalBytes(),
              batch.getMaxTimestamp(),
              batch.getAppendedAtMs());
      services
          .disk()
          .put(
              slot,
              new Entry(
                  batch.getIndex(),
                  batch.getTerm(),
                  Entry.Kind.RECORDS,
                  position,
                  batch.getPayload(),
                  batch.getMissingBytes()));
    }
    boolean damaged = page.getBatchesList().stream().anyMatch(batch -> batch.getMissingBytes() > 0);
    QuarantineRecord copied = damaged ? lot.toBuilder().setDamaged(true).build() : lot;
    if (page.getNextIndex() > 0) {
      services.disk().afterSync(() -> copy(copied, slot, page.getNextIndex()));
    } else {
      quarantines.adopt(copied, slot);
      copying = false;
      services.timers().soon(this::copyNext);
    }
  }

  private void abandon(long slot) {
    quarantines.dropStaged(slot);
    copying = false;
  }

  private void read(QuarantinePageRequest request, Reply<QuarantinePage> reply) {
    QuarantineRecord wanted = request.getLot();
    if (!holds(wanted)) {
      throw gone();
    }
    services
        .env()
        .disk()
        .read(
            store -> page(store, wanted.getSlot(), request.getFirstIndex()),
            page -> {
              if (holds(wanted)) {
                reply.done(page);
              } else {
                reply.refuse(gone().refusal());
              }
            });
  }

  private boolean holds(QuarantineRecord wanted) {
    QuarantineRecord own = quarantines.get(wanted.getSlot());
    return own != null && StrandedLots.covers(own, wanted);
  }

  private static RefusedException gone() {
    return new RefusedException(ErrorCode.RESOURCE_NOT_FOUND, "That quarantine is gone.");
  }

  private static QuarantinePage page(StoreReader store, long slot, long firstIndex) {
    Entries found = store.entries(slot, firstIndex, Long.MAX_VALUE - 1, PAGE_BYTES);
    QuarantinePage.Builder page = QuarantinePage.newBuilder();
    List<Entry> entries = new ArrayList<>(found.intact());
    if (found.damaged() != null) {
      // It moves as damaged, so that an export still names it and looks for another copy.
      entries.add(found.damaged().standIn());
    }
    for (Entry entry : entries) {
      page.setNextIndex(entry.index() + 1);
      if (entry.kind() == Entry.Kind.RECORDS) {
        page.addBatchesBuilder()
            .setIndex(entry.index())
            .setTerm(entry.term())
            .setEndOffset(entry.position().endOffset())
            .setTotalBytes(entry.position().totalBytes())
            .setMaxTimestamp(entry.position().maxTimestamp())
            .setAppendedAtMs(entry.position().appendedAtMillis())
            .setPayload(entry.payload())
            .setMissingBytes(entry.missingBytes());
      }
    }
    return page.build();
  }
}
