package dev.quorumlog.admin.transaction;

import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.AbortTransactionRequest;
import dev.quorumlog.v1.AbortTransactionResponse;
import dev.quorumlog.v1.DescribeTransactionRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ListTransactionsRequest;
import dev.quorumlog.v1.ListTransactionsResponse;
import dev.quorumlog.v1.TransactionDescription;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "transaction", description = "Inspect transactions, and abort one.")
public final class TransactionCommands extends Subcommand {
  private static final String ID = "The transactional id.";

  @Command(name = "list", description = "List the transactional ids.")
  void list(
      @Option(names = "--open", description = "Only those with an unfinished transaction.")
          boolean open) {
    var request = ListTransactionsRequest.newBuilder();
    if (open) {
      request.addAllStates(List.of("Ongoing", "PrepareCommit", "PrepareAbort"));
    }
    ListTransactionsResponse response = admin().listTransactions(request.build());
    session().print(response.getTransactionsList(), table(response.getTransactionsList()));
    if (response.getIncomplete()) {
      throw new QuorumlogException(
          ErrorCode.COORDINATOR_NOT_AVAILABLE,
          "a coordinator did not answer, so ids may be missing. See: quorumlog cluster status",
          false);
    }
  }

  @Command(name = "describe", description = "Show an id's transaction and its partitions.")
  void describe(@Parameters(paramLabel = "ID", description = ID) String id) {
    TransactionDescription found = find(id);
    session()
        .print(
            found,
            () -> {
              table(List.of(found)).printTo(terminal());
              terminal().print("Partitions: " + orNone(partitions(found)));
            });
  }

  @Command(
      name = "abort",
      description = "Abort an id's open transaction, so that readers of its partitions go on.")
  void abort(
      @Parameters(paramLabel = "ID", description = ID) String id,
      @Option(names = "--yes", description = "Do not ask.") boolean yes)
      throws IOException {
    TransactionDescription open = find(id);
    if (!open.getState().equals("Ongoing")) {
      throw new CommandFailedException(
          "%s has no open transaction: its state is %s.".formatted(id, open.getState()));
    }
    if (!yes) {
      terminal()
          .confirm(
              "Abort the transaction that %s began %s ago, and drop what it wrote to %s?"
                  .formatted(
                      Terminal.plain(id), seconds(open.getOpenMs()), orNone(partitions(open))));
    }
    // The epoch keeps a transaction that began in the meantime from being taken for this one.
    AbortTransactionResponse response =
        admin()
            .abortTransaction(
                AbortTransactionRequest.newBuilder()
                    .setTransactionalId(id)
                    .setProducerId(open.getProducerId())
                    .setProducerEpoch(open.getProducerEpoch())
                    .build());
    if (!response.hasAborted()) {
      throw new CommandFailedException("That transaction has ended in the meantime.");
    }
    session()
        .print(response.getAborted(), "Aborted the transaction of " + Terminal.plain(id) + ".");
  }

  private TransactionDescription find(String id) {
    return admin()
        .describeTransaction(
            DescribeTransactionRequest.newBuilder().setTransactionalId(id).build());
  }

  private static Table table(List<TransactionDescription> transactions) {
    var table =
        new Table("ID", "STATE", "OPEN-FOR", "TIMEOUT", "PRODUCER-ID", "EPOCH", "COORDINATOR");
    for (TransactionDescription each : transactions) {
      table.add(
          each.getTransactionalId(),
          each.getState(),
          each.hasOpenMs() ? seconds(each.getOpenMs()) : null,
          seconds(each.getTimeoutMs()),
          each.getProducerId(),
          each.getProducerEpoch(),
          each.getCoordinator());
    }
    return table;
  }

  private static List<String> partitions(TransactionDescription transaction) {
    return transaction.getPartitionsList().stream()
        .map(each -> each.getTopic() + "-" + each.getPartition())
        .toList();
  }

  private static String orNone(List<String> names) {
    return names.isEmpty() ? "none" : Terminal.plain(Table.commas(names));
  }

  private static String seconds(long millis) {
    return millis / 1000 + "s";
  }
}
