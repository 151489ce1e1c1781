package dev.quorumlog.it.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Io;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;

/** Runs Kafka's command-line tools inside this JVM, from their own jars, one at a time. */
public final class KafkaTools implements AutoCloseable {
  private static final String EXIT = "org.apache.kafka.common.utils.internals.Exit";

  private final URLClassLoader jars;
  private final String bootstrap;
  private Integer exitCode;

  /** Unwinds a tool that asked to end the process. */
  private static final class Exited extends Error {
    private static final long serialVersionUID = 1;

    Exited() {
      super("the tool exited", null, false, false);
    }
  }

  public KafkaTools(String bootstrap) throws ReflectiveOperationException {
    this.bootstrap = bootstrap;
    URL[] urls =
        Io.list(Installed.path("kafka")).stream()
            .map(jar -> Io.get(() -> jar.toUri().toURL()))
            .toArray(URL[]::new);
    System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "error");
    jars = new URLClassLoader(urls, ClassLoader.getPlatformClassLoader());
    replace(
        "setExitProcedure",
        "$Procedure",
        (proxy, method, arguments) -> {
          exitCode = exitCode == null ? (Integer) arguments[0] : exitCode;
          throw new Exited();
        });
    replace("setShutdownHookAdder", "$ShutdownHookAdder", (proxy, method, arguments) -> null);
  }

  private void replace(String setter, String type, InvocationHandler handler)
      throws ReflectiveOperationException {
    Class<?> hook = jars.loadClass(EXIT + type);
    jars.loadClass(EXIT)
        .getMethod(setter, hook)
        .invoke(null, Proxy.newProxyInstance(jars, new Class<?>[] {hook}, handler));
  }

  /** Runs a class of {@code org.apache.kafka.tools}, which must succeed, and gives its output. */
  public String run(String tool, String arguments) {
    return run(tool, arguments, "");
  }

  String run(String tool, String arguments, String input) {
    PrintStream realOut = System.out;
    PrintStream realErr = System.err;
    InputStream realIn = System.in;
    ClassLoader realLoader = Thread.currentThread().getContextClassLoader();
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ByteArrayOutputStream err = new ByteArrayOutputStream();
    exitCode = null;
    try {
      System.setOut(new PrintStream(out, true, UTF_8));
      System.setErr(new PrintStream(err, true, UTF_8));
      System.setIn(new ByteArrayInputStream(input.getBytes(UTF_8)));
      Thread.currentThread().setContextClassLoader(jars);
      String server = " --bootstrap-server " + bootstrap + " ";
      // It alone takes the address after its subcommand.
      Object words =
          (tool.equals("ClusterTool") ? arguments + server : server + arguments).strip().split(" ");
      jars.loadClass("org.apache.kafka.tools." + tool)
          .getMethod("main", String[].class)
          .invoke(null, words);
    } catch (InvocationTargetException e) {
      if (!(e.getCause() instanceof Exited)) {
        throw new AssertionError(
            tool + " failed after printing: " + out.toString(UTF_8), e.getCause());
      }
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    } finally {
      System.setOut(realOut);
      System.setErr(realErr);
      System.setIn(realIn);
      Thread.currentThread().setContextClassLoader(realLoader);
    }
    assertThat(exitCode).as("%s %s: %s%s", tool, arguments, out, err).isIn(null, 0);
    return out.toString(UTF_8);
  }

  @Override
  public void close() throws IOException {
    jars.close();
  }
}
