package dev.quorumlog.promise;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import javax.tools.ToolProvider;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Fails the build on a breaking change to the public Java client. */
class JavaPromiseTest {
  private static final String SAMPLE =
      """
      package dev.quorumlog.sample;
      import java.util.*;
      import org.jspecify.annotations.Nullable;
      public class Shop implements Cloneable {
        public static final int LIMIT = 5;
        public Shop(String name) {}
        public static void open() {}
        public List<Order> orders(int count) { return null; }
        public void note(@Nullable Object text) {}
        public Set<? extends Hidden.Exposed> tags() { return null; }
        private void tidy() {}
        public record Order(long id) {}
        public enum State { NEW, PAID }
        public interface Listener { void sold(); default void closed() {} }
      }
      class Hidden { public static class Exposed { public void show() {} } }
      """;

  @TempDir static Path scratch;
  private static SortedSet<String> promised;

  @BeforeAll
  static void compileTheSample() throws Exception {
    promised = facts(SAMPLE);
  }

  @Test
  void everyPromisedFactStillHolds() throws IOException {
    Baseline.named("java.txt").guard(JavaFacts.of(Published.clientTypes()));
  }

  @Test
  void theClientExposesNoOtherTypeOfOurs() {
    assertThat(JavaFacts.of(Published.clientTypes()).stream().map(fact -> fact.split(":")[0]))
        .filteredOn(type -> !type.startsWith("client."))
        .containsOnly("records.Compression", "records.Header");
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a method is hidden            | public static void open | static void open
          a method is no longer static  | static void open        | void open
          a method becomes final        | public void note        | public final void note
          a parameter widens            | int count               | long count
          a type argument changes       | List<Order>             | List<State>
          a checked exception is added  | open()                  | open() throws Exception
          null is no longer taken       | @Nullable Object        | Object
          null may be returned          | public List             | public @Nullable List
          a constructor changes         | String name             | String name, int size
          a constant changes            | LIMIT = 5               | LIMIT = 6
          a class becomes final         | public class Shop       | public final class Shop
          an interface is dropped       | implements Cloneable    | ''
          a record gains a component    | long id                 | long id, int size
          an enum constant goes         | NEW, PAID               | NEW
          a listener must write more    | void sold();            | void sold(); void lost();
          a default becomes abstract    | default void closed() {} | void closed();
          a nested type is hidden       | public enum             | enum
          an exposed type changes       | show()                  | display()
          """)
  void aBreakLosesAFact(String change, String from, String to) throws Exception {
    var lost = new TreeSet<>(promised);
    lost.removeAll(facts(SAMPLE.replace(from, to)));

    assertThat(lost).isNotEmpty();
  }

  @Test
  void additionsAndPrivateChangesKeepEveryFact() throws Exception {
    String grown =
        SAMPLE
            .replace("private void tidy() {}", "public Shop() {} public void note() {}")
            .replace("NEW, PAID", "NEW, SENT, PAID")
            .replace("void sold();", "void sold(); default void lost() {}")
            .replace("Cloneable", "Cloneable, RandomAccess");

    assertThat(facts(grown)).containsAll(promised).hasSize(promised.size() + 5);
  }

  private static SortedSet<String> facts(String source) throws Exception {
    Path directory = Files.createTempDirectory(scratch, "sample");
    Path file = Files.writeString(directory.resolve("Shop.java"), source);
    URL annotations = Nullable.class.getProtectionDomain().getCodeSource().getLocation();
    String[] arguments = {
      "-cp", Path.of(annotations.toURI()).toString(), "-d", directory.toString(), file.toString()
    };
    assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments)).isZero();
    try (var loader =
        new URLClassLoader(
            new URL[] {directory.toUri().toURL()}, Baseline.class.getClassLoader())) {
      return JavaFacts.of(List.of(loader.loadClass("dev.quorumlog.sample.Shop")));
    }
  }
}
