package dev.quorumlog.broker.core.metadata;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.ClusterRecord;
import dev.quorumlog.internal.InSyncRecord;
import dev.quorumlog.internal.LossRecord;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.internal.TopicRecord;
import dev.quorumlog.internal.UserHistory;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.internal.UserRecordOrBuilder;
import dev.quorumlog.v1.OwnGroupSettings;
import org.jspecify.annotations.Nullable;

/** The rows of the controller's table. A key is a kind and its ids, joined by slashes. */
public final class MetadataRows {
  static final String CLUSTER = "cluster";
  static final String NODE = "node";
  static final String TOPIC = "topic";
  static final String PARTITION = "partition";
  static final String IN_SYNC = "insync";
  static final String LOSS = "loss";
  static final String GROUP_SETTINGS = "group-settings";
  static final String USER = "user";
  static final String USER_HISTORY = "user-history";

  private MetadataRows() {}

  public static Row of(ClusterRecord record) {
    return new Row(CLUSTER, record.toByteString());
  }

  public static Row of(NodeRecord record) {
    return new Row(NODE + "/" + record.getInfo().getId(), record.toByteString());
  }

  public static Row of(TopicRecord record) {
    return new Row(TOPIC + "/" + Long.toHexString(record.getId()), record.toByteString());
  }

  public static Row of(PartitionRecord record) {
    return new Row(PARTITION + "/" + GroupId.of(record.getGroup()), record.toByteString());
  }

  public static Row of(InSyncRecord record) {
    return new Row(IN_SYNC + "/" + GroupId.of(record.getGroup()), record.toByteString());
  }

  public static Row of(LossRecord record) {
    return new Row(
        LOSS + "/" + GroupId.of(record.getGroup()) + "/" + record.getElection().getGeneration(),
        record.toByteString());
  }

  public static Row of(UserRecord record) {
    return new Row(USER + "/" + record.getName(), hasRow(record) ? record.toByteString() : null);
  }

  /** A user with no password and no right has no row. */
  public static boolean hasRow(UserRecordOrBuilder user) {
    return user.hasPassword() || user.getGrantsCount() + user.getRulesCount() > 0;
  }

  /** The user that a row is about. Its name may hold slashes. */
  static String userIn(Row row) {
    return row.key().substring(row.key().indexOf('/') + 1);
  }

  public static Row of(OwnGroupSettings own) {
    return new Row(
        GROUP_SETTINGS + "/" + own.getGroup(),
        own.getSettingsCount() == 0 ? null : own.toByteString());
  }

  /** The partition that a row writes, if it writes one. */
  public static @Nullable PartitionRecord partitionIn(Row row) {
    ByteString value = row.value();
    return value != null && row.key().startsWith(PARTITION + "/")
        ? Stored.parse(PartitionRecord.parser(), value)
        : null;
  }

  public static Row of(UserHistory record) {
    return new Row(USER_HISTORY + "/" + record.getName(), record.toByteString());
  }
}
