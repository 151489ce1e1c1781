package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.MetadataRows;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.v1.AlterCopiesRequest;
import dev.quorumlog.v1.AlterCopiesResponse;
import dev.quorumlog.v1.CopiedTopic;
import dev.quorumlog.v1.Copy;
import dev.quorumlog.v1.CopyProgress;
import dev.quorumlog.v1.DescribeCopiesRequest;
import dev.quorumlog.v1.DescribeCopiesResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ReportCopiesRequest;
import dev.quorumlog.v1.ReportCopiesResponse;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.LongSupplier;

/** Decides the state of mirrored and restored topics, and remembers what mirrors report. */
final class Copies {
  private static final int MAX_TOPICS = 20_000;
  private static final int MAX_COPY_BYTES = 64 << 10;
  private static final int MAX_PROGRESS_BYTES = 2 << 10;

  /** Leaves half of the first generation's terms for elections. */
  private static final int MAX_FIRST_EPOCH = (int) Terms.firstOf(1) / 2;

  private record Report(CopyProgress progress, long atMillis) {}

  private final ClusterMetadata metadata;
  private final LongSupplier clock;

  /** By topic id. */
  private final Map<Long, Report> reports = new TreeMap<>();

  Copies(ClusterMetadata metadata, LongSupplier clock) {
    this.metadata = metadata;
    this.clock = clock;
  }

  /** The copy as it is stored in place of one of that version. */
  static Copy following(long version, Copy asked, ClusterMetadata metadata) {
    if (!metadata.hasFormat(2)) {
      throw new RefusedException(Refusals.untilUpgraded("A mirrored or restored topic"));
    }
    if (asked.getSerializedSize() > MAX_COPY_BYTES || asked.getState() == Copy.State.UNRECOGNIZED) {
      throw new RefusedException(
          ErrorCode.INVALID_REQUEST,
          "A copy needs a known state, and may take " + MAX_COPY_BYTES + " bytes.");
    }
    return asked.toBuilder()
        .setVersion(version + 1)
        .setFirstLeaderEpoch(Math.min(asked.getFirstLeaderEpoch(), MAX_FIRST_EPOCH))
        .build();
  }

  AlterCopiesResponse alter(AlterCopiesRequest request, List<Row> rows) {
    checkCount(request.getTopicsCount());
    for (CopiedTopic asked : request.getTopicsList()) {
      Topic.checkName(asked.getTopic());
      Topic topic = metadata.requireTopic(asked.getTopic(), 0);
      long version = topic.record().getCopy().getVersion();
      if (topic.id() != asked.getTopicId() || version != asked.getCopy().getVersion()) {
        throw new RefusedException(
            ErrorCode.INVALID_REQUEST,
            "Another command has changed topic " + topic.name() + " meanwhile. Try again.");
      }
      Copy next = following(version, asked.getCopy(), metadata);
      rows.add(MetadataRows.of(topic.record().toBuilder().setCopy(next).build()));
    }
    return AlterCopiesResponse.getDefaultInstance();
  }

  ReportCopiesResponse report(ReportCopiesRequest request) {
    checkCount(request.getTopicsCount());
    reports.keySet().removeIf(id -> metadata.topic(id) == null);
    for (CopiedTopic each : request.getTopicsList()) {
      if (each.getProgress().getSerializedSize() > MAX_PROGRESS_BYTES) {
        throw new RefusedException(
            ErrorCode.INVALID_REQUEST, "A report may take " + MAX_PROGRESS_BYTES + " bytes.");
      }
      Topic topic = metadata.topic(each.getTopic());
      if (topic != null && topic.id() == each.getTopicId() && topic.isClosed()) {
        reports.put(topic.id(), new Report(each.getProgress(), clock.getAsLong()));
      }
    }
    return ReportCopiesResponse.getDefaultInstance();
  }

  DescribeCopiesResponse describe(DescribeCopiesRequest request) {
    Set<String> named = new TreeSet<>(request.getTopicsList());
    var response = DescribeCopiesResponse.newBuilder();
    for (Topic topic : metadata.topics()) {
      if (topic.record().hasCopy() && (named.isEmpty() || named.contains(topic.name()))) {
        var described =
            response
                .addTopicsBuilder()
                .setTopic(topic.name())
                .setTopicId(topic.id())
                .setCopy(topic.record().getCopy());
        Report report = reports.get(topic.id());
        if (report != null && topic.isClosed()) {
          described.setProgress(
              report.progress().toBuilder().setAgeMs(clock.getAsLong() - report.atMillis()));
        }
      }
    }
    return response.build();
  }

  private static void checkCount(int topics) {
    if (topics > MAX_TOPICS) {
      throw new RefusedException(
          ErrorCode.INVALID_REQUEST, "One call may name " + MAX_TOPICS + " topics.");
    }
  }
}
