package dev.quorumlog.broker.contract.settings;

/** Where a value came from, strongest first. */
public enum Source {
  TOPIC,
  CLUSTER,
  NODE,
  DEFAULT
}
