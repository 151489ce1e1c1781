package dev.quorumlog.broker.transport.peer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.raft.RaftMessage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class PeerCodecTest {
  @Property(tries = 200, seed = "1")
  void messagesComeBackAsTheyWere(@ForAll long seed, @ForAll @IntRange(max = 30) int count) {
    List<PeerMessage> messages = new Messages(seed).some(count);

    assertThat(PeerCodec.decode(WholeFrame.of(messages))).isEqualTo(messages);
  }

  @Property(tries = 50, seed = "2")
  void aStreamedFrameHasTheSameBytes(@ForAll long seed) throws IOException {
    List<PeerMessage> messages = new Messages(seed).some(10);
    Frame frame = new Frame();
    messages.forEach(message -> PeerCodec.put(frame, message));
    var streamed = new ByteArrayOutputStream();

    frame.writeTo(streamed);

    assertThat(streamed.toByteArray()).isEqualTo(WholeFrame.of(messages));
    assertThat(frame.sizeBytes()).isEqualTo(streamed.size());
  }

  @Property(tries = 200, seed = "3")
  void aFrameOfAnyOtherLengthIsRefused(@ForAll long seed) {
    byte[] frame = WholeFrame.of(new Messages(seed).some(3));
    int shorter = new Random(seed).nextInt(frame.length);

    for (int length : List.of(shorter, frame.length + 1)) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> PeerCodec.decode(Arrays.copyOf(frame, length)));
    }
  }

  @Property(tries = 500, seed = "4")
  void aGarbledFrameFailsOnlyInTheStatedWay(@ForAll long seed) {
    byte[] frame = WholeFrame.of(new Messages(seed).some(3));
    Random random = new Random(seed);
    frame[random.nextInt(frame.length)] ^= (byte) (1 + random.nextInt(255));

    Throwable failure = catchThrowable(() -> PeerCodec.decode(frame));

    assertThat(failure == null || failure instanceof IllegalArgumentException)
        .as("decoding ended with %s", failure)
        .isTrue();
  }

  @Test
  void everyKindOfRaftMessageIsCovered() {
    List<Class<?>> kinds =
        new Messages(5)
            .some(300).stream()
                .filter(PeerMessage.ForReplica.class::isInstance)
                .<Class<?>>map(it -> ((PeerMessage.ForReplica) it).message().getClass())
                .toList();

    assertThat(kinds).contains(RaftMessage.class.getPermittedSubclasses());
  }

  @Test
  void aNewerFormatIsRefusedWithBothNumbers() {
    byte[] frame = WholeFrame.of(List.of());
    frame[0] = 2;

    assertThatIllegalArgumentException()
        .isThrownBy(() -> PeerCodec.decode(frame))
        .withMessage("its format is 2, and this node reads 1");
  }
}
