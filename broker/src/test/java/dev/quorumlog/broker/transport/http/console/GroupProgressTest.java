package dev.quorumlog.broker.transport.http.console;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.guard.RecordingNode;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Each partition ends at 1,000, and has a transaction open from 900, after two markers. */
class GroupProgressTest {
  private static final Paging FIRST = new Paging("", false, 0);

  private int silentPartition = -1;

  @Test
  void aWideGroupGivesOnePageWithTheFurthestBehindFirstAndTheLagOfAll() {
    GroupView view = view(LongStream.range(0, 250).map(behind -> 1000 - behind).toArray());

    assertThat(view.partitions().matching()).isEqualTo(250);
    assertThat(view.partitions().rows())
        .extracting(GroupView.Row::lag)
        .hasSize(100)
        .startsWith("249", "248");
    assertThat(view.lag()).isEqualTo("31125");
  }

  @Test
  void onlyAReaderThatStandsAtTheOpenTransactionIsHeldBack() {
    assertThat(view(897, 898, 900, 901).held())
        .extracting(GroupView.Row::committed)
        .containsExactly("898", "900");
  }

  @Test
  void theLagIsUnknownIfOnePartitionsIs() {
    silentPartition = 1;

    GroupView view = view(990, 990);

    assertThat(view.partitions().rows()).extracting(GroupView.Row::lag).containsExactly("10", null);
    assertThat(view.lag()).isNull();
  }

  private GroupView view(long... commits) {
    var fetched = FetchOffsetsResponse.newBuilder();
    for (int index = 0; index < commits.length; index++) {
      fetched.addOffsetsBuilder().setTopic("t").setPartition(index).setOffset(commits[index]);
    }
    var node = new RecordingNode();
    node.answers =
        request ->
            completedFuture(
                request instanceof ListOffsetsRequest list
                    ? ends(list)
                    : request instanceof FetchOffsetsRequest
                        ? fetched.build()
                        : DescribeGroupResponse.getDefaultInstance());
    return new GroupProgress(node, Caller.NODE, Runnable::run).view("g", FIRST, FIRST).join();
  }

  private ListOffsetsResponse ends(ListOffsetsRequest request) {
    var response = ListOffsetsResponse.newBuilder();
    for (var query : request.getQueriesList()) {
      boolean stable = query.getIsolation() == Isolation.READ_COMMITTED;
      response
          .addAnswersBuilder()
          .setOffset(stable ? 900 : 1000)
          .setTrailingOffsets(stable ? 2 : 0)
          .setIsLowerBound(query.getPartition() == silentPartition);
    }
    return response.build();
  }
}
