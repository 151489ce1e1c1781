package dev.quorumlog.it.mirror;

import dev.quorumlog.it.kit.Cli;

/** A source and a target, and the mirror's commands between them. */
record Pair(Site source, Site target) {
  Cli.Result mirror(String command) {
    return target.run("mirror " + command + " --from " + source.cluster().kafkaBootstrap());
  }

  Cli.Result copy(String topic) {
    return mirror("run --until-end --topic " + topic);
  }

  Cli.Result promote(String arguments) {
    return mirror("promote --quiet-seconds 0 " + arguments);
  }

  Cli.Result verify(String topic) {
    return mirror("verify --topic " + topic);
  }
}
