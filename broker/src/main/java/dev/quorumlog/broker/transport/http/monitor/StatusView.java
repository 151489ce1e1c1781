package dev.quorumlog.broker.transport.http.monitor;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Lists;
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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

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

  Map<String, Object> of(
      ClusterStatusResponse status,
      MetadataResponse metadata,
      DoctorResponse doctor,
      GroupLags lags) {
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("cluster", status.getClusterId());
    json.put("answeredBy", status.getAnsweredBy());
    json.put("controller", status.hasController() ? status.getController() : -1);
    json.put("topics", status.getTopics());
    json.put("partitions", status.getPartitions());
    json.put("underReplicated", status.getUnderReplicated());
    json.put("underMinimum", status.getUnderMinIsr());
    json.put("offline", status.getUnavailable());
    json.put("moving", status.getMoving());
    json.put("nodes", Lists.transform(status.getNodesList(), StatusView::node));
    json.put("findings", Lists.transform(doctor.getFindingsList(), StatusView::finding));
    json.put("findingsOmitted", doctor.getOmitted());
    addLags(json, lags);
    addPartitions(json, metadata);
    return json;
  }

  private void addLags(Map<String, Object> json, GroupLags survey) {
    List<GroupLags.Lag> matching =
        survey.lags().stream()
            .filter(lag -> matches(lag.group()) || matches(lag.topic()))
            .sorted(
                Comparator.comparingLong(GroupLags.Lag::offsets)
                    .reversed()
                    .thenComparing(GroupLags.Lag::group))
            .toList();
    json.put("lags", matching.stream().limit(PAGE_ROWS).toList());
    json.put("lagsOmitted", Math.max(0, matching.size() - PAGE_ROWS));
    json.put("lagsComplete", survey.complete());
  }

  private void addPartitions(Map<String, Object> json, MetadataResponse metadata) {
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
    json.put("matching", rows.size());
    json.put("page", shown);
    json.put("pages", pages);
    json.put(
        "rows",
        rows.stream()
            .skip((long) shown * PAGE_ROWS)
            .limit(PAGE_ROWS)
            .map(StatusView::row)
            .toList());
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

  private static Map<String, Object> row(Row row) {
    PartitionInfo partition = row.partition();
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("topic", row.topic().getName());
    json.put("partition", partition.getPartition());
    json.put("leader", partition.hasLeader() ? partition.getLeader() : -1);
    json.put("replicas", partition.getReplicasList());
    json.put("isr", partition.getIsrList());
    json.put("minimum", row.topic().getMinInsyncReplicas());
    json.put("state", row.state().name());
    return json;
  }

  private static Map<String, Object> node(NodeStatus node) {
    Broker broker = node.getBroker();
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("id", broker.getId());
    json.put("live", broker.getLive());
    json.put("broker", node.getIsBroker());
    json.put("voter", node.getHasControllerSeat());
    json.put("address", node.getIsBroker() ? broker.getGrpcAddress() : broker.getPeerAddress());
    json.put("rack", broker.getRack());
    json.put("version", node.getVersion());
    json.put("replicas", node.getReplicas());
    json.put("leaders", node.getLeaders());
    json.put("freeBytes", node.getDiskFreeBytes());
    json.put("diskFull", node.getDiskFull());
    json.put("refillBytes", node.getRefillBytes());
    json.put("decommissioning", node.getDecommissioning());
    return json;
  }

  private static Map<String, Object> finding(Finding finding) {
    return ImmutableMap.of(
        "kind", finding.getKind().name(), "problem", finding.getProblem(), "fix", finding.getFix());
  }
}
