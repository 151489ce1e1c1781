package dev.quorumlog.admin.command;

import dev.quorumlog.client.Admin;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** A command below {@code quorumlog}, which finds its session at the root of the parser's tree. */
public abstract class Subcommand {
  @Spec private @Nullable CommandSpec spec;

  protected final Session session() {
    return (Session) Objects.requireNonNull(spec).root().userObject();
  }

  protected final Terminal terminal() {
    return session().terminal();
  }

  protected final Admin admin() {
    return session().admin();
  }
}
