package dev.quorumlog.broker.transport.http.monitor;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import dev.quorumlog.broker.transport.http.route.Json;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.DoctorResponse;
import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.NodeStatus;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;

/**
 * The data behind one screen of the status page. It holds one page of partitions, worst first, so
 * its size does not grow with the cluster.
 *
 * @param filter a part of the topic and group names to show
 */
record StatusView(String filter, int page) {
  private static final int PAGE_ROWS = 100;

  /** Worst first. */
  private enum State {
    OFFLINE,
    UNDER_MINIMUM,
    UNDER_REPLICATED,
    MOVING,
    HEALTHY
  }

  private record Row(TopicInfo topic, PartitionInfo partition, State state) {}

  JsonObject of(
      ClusterStatusResponse status,
      MetadataResponse metadata,
      DoctorResponse doctor,
      GroupLags lags) {
    JsonObject json = new JsonObject();
    json.addProperty("cluster", status.getClusterId());
    json.addProperty("answeredBy", status.getAnsweredBy());
    json.addProperty("controller", status.hasController() ? status.getController() : -1);
    json.addProperty("topics", status.getTopics());
    json.addProperty("partitions", status.getPartitions());
    json.addProperty("underReplicated", status.getUnderReplicated());
    json.addProperty("underMinimum", status.getUnderMinIsr());
    json.addProperty("offline", status.getUnavailable());
    json.addProperty("moving", status.getMoving());
    json.add("nodes", Json.array(status.getNodesList(), StatusView::node));
    json.add("findings", Json.array(doctor.getFindingsList(), StatusView::finding));
    json.addProperty("findingsOmitted", doctor.getOmitted());
    addLags(json, lags);
    addPartitions(json, metadata);
    return json;
  }

  private void addLags(JsonObject json, GroupLags survey) {
    List<GroupLags.Lag> matching =
        survey.lags().stream()
            .filter(lag -> matches(lag.group()) || matches(lag.topic()))
            .sorted(
                Comparator.comparingLong(GroupLags.Lag::offsets)
                    .reversed()
                    .thenComparing(GroupLags.Lag::group))
            .toList();
    json.add("lags", Json.array(matching.stream().limit(PAGE_ROWS).toList(), StatusView::lag));
    json.addProperty("lagsOmitted", Math.max(0, matching.size() - PAGE_ROWS));
    json.addProperty("lagsComplete", survey.complete());
  }

  private void addPartitions(JsonObject json, MetadataResponse metadata) {
    List<Row> rows = new ArrayList<>();
    for (TopicInfo topic : metadata.getTopicsList()) {
      if (matches(topic.getName())) {
        topic
            .getPartitionsList()
            .forEach(partition -> rows.add(new Row(topic, partition, stateOf(topic, partition))));
      }
    }
    rows.sort(Comparator.comparing(Row::state).thenComparing(row -> row.topic().getInternal()));
    int pages = Math.max(1, (rows.size() + PAGE_ROWS - 1) / PAGE_ROWS);
    int shown = Math.min(page, pages - 1);
    json.addProperty("matching", rows.size());
    json.addProperty("page", shown);
    json.addProperty("pages", pages);
    json.add(
        "rows",
        Json.array(
            rows.subList(shown * PAGE_ROWS, Math.min(rows.size(), (shown + 1) * PAGE_ROWS)),
            StatusView::row));
  }

  private boolean matches(String name) {
    return name.toLowerCase(Locale.ROOT).contains(filter.toLowerCase(Locale.ROOT));
  }

  private static State stateOf(TopicInfo topic, PartitionInfo partition) {
    int changing =
        Math.max(partition.getAddingReplicasCount(), partition.getRemovingReplicasCount());
    int settled = partition.getReplicasCount() - changing;
    if (!partition.hasLeader()) {
      return State.OFFLINE;
    }
    if (partition.getIsrCount() < Math.min(settled, topic.getMinInsyncReplicas())) {
      return State.UNDER_MINIMUM;
    }
    if (partition.getIsrCount() < settled) {
      return State.UNDER_REPLICATED;
    }
    return changing > 0 ? State.MOVING : State.HEALTHY;
  }

  private static JsonElement row(Row row) {
    PartitionInfo partition = row.partition();
    JsonObject json = new JsonObject();
    json.addProperty("topic", row.topic().getName());
    json.addProperty("partition", partition.getPartition());
    json.addProperty("leader", partition.hasLeader() ? partition.getLeader() : -1);
    json.add("replicas", Json.array(partition.getReplicasList(), JsonPrimitive::new));
    json.add("isr", Json.array(partition.getIsrList(), JsonPrimitive::new));
    json.addProperty("minimum", row.topic().getMinInsyncReplicas());
    json.addProperty("state", row.state().name());
    return json;
  }

  private static JsonElement node(NodeStatus node) {
    Broker broker = node.getBroker();
    JsonObject json = new JsonObject();
    json.addProperty("id", broker.getId());
    json.addProperty("live", broker.getLive());
    json.addProperty("broker", node.getIsBroker());
    json.addProperty("voter", node.getHasControllerSeat());
    json.addProperty(
        "address", node.getIsBroker() ? broker.getGrpcAddress() : broker.getPeerAddress());
    json.addProperty("rack", broker.getRack());
    json.addProperty("version", node.getVersion());
    json.addProperty("replicas", node.getReplicas());
    json.addProperty("leaders", node.getLeaders());
    json.addProperty("freeBytes", node.getDiskFreeBytes());
    json.addProperty("diskFull", node.getDiskFull());
    json.addProperty("refillBytes", node.getRefillBytes());
    json.addProperty("decommissioning", node.getDecommissioning());
    return json;
  }

  private static JsonElement finding(Finding finding) {
    JsonObject json = new JsonObject();
    json.addProperty("kind", finding.getKind().name());
    json.addProperty("problem", finding.getProblem());
    json.addProperty("fix", finding.getFix());
    return json;
  }

  private static JsonElement lag(GroupLags.Lag lag) {
    JsonObject json = new JsonObject();
    json.addProperty("group", lag.group());
    json.addProperty("state", lag.state());
    json.addProperty("topic", lag.topic());
    json.addProperty("lag", lag.offsets());
    return json;
  }
}
