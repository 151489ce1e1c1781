package dev.quorumlog.broker.contract.settings;

/** Where a value came from, strongest first. */
public enum Source {
  TOPIC,
  GROUP,
  CLUSTER,
  NODE,
  DEFAULT
}
