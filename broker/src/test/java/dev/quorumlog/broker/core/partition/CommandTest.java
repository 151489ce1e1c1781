package dev.quorumlog.broker.core.partition;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.internal.PartitionCommand;
import dev.quorumlog.internal.SkippedEntry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.store.StoreReader;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

class CommandTest {
  private static final Position AT = new Position(2, 3, 4, 5);

  @Test
  void theCommandsOfFormatOneKeepTheirBytes() {
    assertStoredAs(new Command.Delete(1, AT, 0), "080110021803200428053000");
    assertStoredAs(new Command.Compact(1, AT, 7), "080110021803200428053807");
  }

  @Test
  void everyKindIsReadAsItWasWrittenAndFitsInAHead() {
    long most = Long.MAX_VALUE;
    Position far = new Position(most, most, -1, most);
    SkippedEntry skipped =
        SkippedEntry.newBuilder()
            .setIndex(most)
            .setTerm(most)
            .setFirstOffset(most)
            .setEndOffset(most)
            .setTimeMs(most)
            .build();
    List<Command> all =
        List.of(
            new Command.Delete(most, far, most),
            new Command.Compact(most / 128, far, -1),
            new Command.Skip(skipped),
            new Command.ProducerExpiry(most),
            new Command.PrefacePart(ByteString.copyFrom(new byte[Command.PrefacePart.MAX_BYTES])),
            new Command.Restate());

    assertThat(all).hasSameSizeAs(Command.class.getPermittedSubclasses());
    assertThat(all).extracting(Command::format).containsExactly(1, 1, 2, 2, 2, 2);
    for (Command command : all) {
      ByteString bytes = command.encode().build().toByteString();
      assertThat(Command.decode(bytes)).contains(command);
      assertThat(bytes.size()).isLessThanOrEqualTo(StoreReader.HEAD_BYTES);
    }
  }

  @Test
  void anUnknownKindIsNotTakenForADeletion() {
    assertThat(
            Command.decode(PartitionCommand.newBuilder().setThroughIndex(9).build().toByteString()))
        .isEmpty();
  }

  private static void assertStoredAs(Command command, String hex) {
    assertThat(HexFormat.of().formatHex(command.encode().build().toByteArray())).isEqualTo(hex);
  }
}
