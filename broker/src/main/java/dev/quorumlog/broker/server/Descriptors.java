package dev.quorumlog.broker.server;

import dev.quorumlog.broker.transport.descriptors.DescriptorBudget;

/** This process's file descriptors. */
final class Descriptors {
  private Descriptors() {}

  /** Throws a {@link StartupException} if there are too few. */
  static DescriptorBudget budget() {
    DescriptorBudget budget = DescriptorBudget.ofThisProcess();
    if (budget.limit() < DescriptorBudget.MIN_LIMIT) {
      throw new StartupException(
          "This process may open %s files, and needs %s or more. Raise the limit with ulimit -n."
              .formatted(budget.limit(), DescriptorBudget.MIN_LIMIT));
    }
    return budget;
  }
}
