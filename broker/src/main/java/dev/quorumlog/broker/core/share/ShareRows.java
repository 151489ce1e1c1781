package dev.quorumlog.broker.core.share;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.base.Splitter;
import com.google.common.collect.TreeBasedTable;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.coordinator.CoordinatorCalls;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.group.DeliveryState;
import dev.quorumlog.broker.core.group.ShareMembers;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.StoredSharePartition;
import dev.quorumlog.v1.GivenUp;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The committed rows of an offsets partition's share groups, decoded. */
public final class ShareRows implements DeliveryState {
  private static final String POSITION = PREFIX + "p/";
  private static final String GIVEN_UP = PREFIX + "g/";

  private final SortedMap<ShareKey, StoredSharePartition> positions = new TreeMap<>();
  private final TreeBasedTable<ShareKey, Long, GivenUp> givenUp = TreeBasedTable.create();
  private final ShareHost host;
  private int givenUpRows;

  public ShareRows(ShareHost host) {
    this.host = host;
  }

  static Row position(ShareKey key, @Nullable StoredSharePartition value) {
    return new Row(
        POSITION + key.log() + "/" + key.group(), value == null ? null : value.toByteString());
  }

  static Row givenUp(ShareKey key, long number, @Nullable GivenUp value) {
    return new Row(
        GIVEN_UP + key.log() + "/" + number + "/" + key.group(),
        value == null ? null : value.toByteString());
  }

  @Override
  public Leading lead(Term term, CoordinatorCalls calls, ShareMembers members) {
    return new ShareCoordinator(new SharePartitions(host, this, term), calls, members);
  }

  @Override
  public void apply(Row row) {
    boolean isPosition = row.key().startsWith(POSITION);
    checkState(isPosition || row.key().startsWith(GIVEN_UP), "unknown row %s", row.key());
    // The group comes last, since its id may hold slashes.
    List<String> parts = Splitter.on('/').limit(isPosition ? 5 : 6).splitToList(row.key());
    var log = new GroupId(Long.parseUnsignedLong(parts.get(2), 16), Integer.parseInt(parts.get(3)));
    var key = new ShareKey(parts.get(parts.size() - 1), log);
    ByteString value = row.value();
    if (isPosition) {
      positions.compute(
          key, (same, old) -> Stored.parseNullable(StoredSharePartition.parser(), value));
    } else if (value == null) {
      givenUpRows -= givenUp.remove(key, Long.valueOf(parts.get(4))) == null ? 0 : 1;
    } else {
      GivenUp run = Stored.parse(GivenUp.parser(), value);
      givenUpRows += givenUp.put(key, Long.valueOf(parts.get(4)), run) == null ? 1 : 0;
    }
  }

  SortedMap<ShareKey, StoredSharePartition> positions() {
    return positions;
  }

  SortedMap<Long, GivenUp> givenUp(ShareKey key) {
    return givenUp.row(key);
  }

  int givenUpRows() {
    return givenUpRows;
  }
}
