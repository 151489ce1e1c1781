package dev.quorumlog.it.kit;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The faults are real: each is shown on ordinary commands, with no broker involved. */
@NeedsMachine
class MachineIT {
  private Path directory;
  private Path disk;
  private Machine machine;

  @BeforeEach
  void createMachine() throws IOException {
    directory =
        Files.createTempDirectory(Files.createDirectories(Checkout.target()), "machine")
            .toRealPath();
    disk = Files.createDirectory(directory.resolve("disk"));
    machine = new Machine(disk, directory.resolve("control"));
  }

  @AfterEach
  void removeFiles() {
    Io.deleteTree(directory);
  }

  @Test
  void powerLossKeepsWhatWasSyncedAndNothingElse() {
    run("printf old > a; sync a; printf new > a; printf more >> a; printf never > b");
    run("head -c 5000 /dev/zero > c; sync c; mv c d; head -c 5000 /dev/zero >> d");
    run("head -c 5000 /dev/zero > e; sync e; printf kept | dd conv=notrunc of=e; sync e");
    run("printf undone | dd conv=notrunc of=e");

    machine.dropUnsynced(
        new Random() {
          @Override
          public int nextInt(int bound) {
            return 1; // No torn tail.
          }
        });
    assertThat(disk.resolve("a")).hasContent("old");
    assertThat(disk.resolve("b")).isEmptyFile();
    assertThat(disk.resolve("d")).hasSize(5000);
    assertThat(disk.resolve("e")).content().startsWith("kept\0\0");
  }

  @Test
  void oneSyncFails() {
    machine.failNextSync();
    assertThat(run("touch a; sync a")).contains("Input/output error");
    assertThat(run("sync a")).isEmpty();
  }

  @Test
  void theDiskFills() {
    machine.leaveFree(8192);
    assertThat(run("dd if=/dev/zero of=a bs=4096 count=3")).contains("No space left on device");
    assertThat(disk.resolve("a")).hasSize(8192);
  }

  @Test
  void theClockSteps() {
    machine.offsetClock(Duration.ofDays(1));
    assertThat(Instant.ofEpochSecond(Long.parseLong(run("date +%s").trim())))
        .isAfter(Instant.now().plus(Duration.ofHours(23)));
  }

  private String run(String script) {
    var shell =
        new ProcessBuilder("sh", "-c", script).directory(disk.toFile()).redirectErrorStream(true);
    shell.environment().putAll(machine.environment());
    shell.environment().put("LC_ALL", "C");
    return new String(Io.get(() -> shell.start().getInputStream().readAllBytes()));
  }
}
