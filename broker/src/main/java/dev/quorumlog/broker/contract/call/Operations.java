package dev.quorumlog.broker.contract.call;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;

/** The calls of all subjects together. */
public final class Operations {
  /** Those that listeners make. */
  public static final ImmutableList<Operation<?, ?>> ALL =
      ImmutableList.copyOf(
          Iterables.concat(
              AccessOperations.ALL,
              LogOperations.ALL,
              TransactionLogOperations.ALL,
              QuotaOperations.ALL,
              GroupOperations.ALL,
              TransactionOperations.ALL,
              GroupSettingOperations.ALL,
              ShareOperations.ALL,
              AdminOperations.ALL,
              CopyOperations.ALL));

  /** With those that only nodes make. No two share a name. */
  public static final ImmutableMap<String, Operation<?, ?>> BY_NAME =
      Maps.uniqueIndex(
          Iterables.concat(
              ALL, PeerOperations.ALL, SharePeerOperations.ALL, TransactionOperations.OF_NODES),
          Operation::name);

  private Operations() {}
}
