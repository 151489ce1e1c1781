package dev.quorumlog.it.kit;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Marks a test that needs Linux or a C compiler. It runs with {@code -Dfaults} or {@code -Dslow}.
 */
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@ExtendWith(NeedsMachine.Condition.class)
public @interface NeedsMachine {
  /** Says aloud what it skips, since Maven only counts. */
  final class Condition implements ExecutionCondition {
    @Override
    public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
      if (System.getProperty("faults") != null || System.getProperty("slow") != null) {
        return ConditionEvaluationResult.enabled("asked for");
      }
      String reason = "it needs Linux and a C compiler. Run .ci/run, or add -Dfaults.";
      System.out.println("Skipped " + context.getDisplayName() + ": " + reason);
      return ConditionEvaluationResult.disabled(reason);
    }
  }
}
