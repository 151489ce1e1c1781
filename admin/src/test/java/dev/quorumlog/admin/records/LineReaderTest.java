package dev.quorumlog.admin.records;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.admin.records.LineReader.Line;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LineReaderTest {
  @Test
  void lfAndCrlfEndALineAndTheLastNeedsNeither() throws IOException {
    assertThat(lines("a\nb\r\n\nc\rd\ne")).containsExactly("a", "b", "", "c\rd", "e");
    assertThat(lines("a\n")).containsExactly("a");
    assertThat(lines("")).isEmpty();
  }

  @Test
  void onlyALeadingByteOrderMarkIsDropped() throws IOException {
    String mark = new String("\uFEFF".getBytes(UTF_8), ISO_8859_1);

    assertThat(lines(mark + "a\n" + mark + "b")).containsExactly("a", mark + "b");
    assertThat(lines(mark)).isEmpty();
  }

  @Test
  void bytesThatAreNotTextPassThrough() throws IOException {
    assertThat(lines("\377\376\0\1\200\n")).containsExactly("\377\376\0\1\200");
  }

  @Test
  void aLineOverTheLimitIsSkippedWhole() throws IOException {
    assertThat(lines("a\n" + "x".repeat(11) + "\nb")).containsExactly("a", "too long", "b");
  }

  @ParameterizedTest
  @CsvSource({
    "UTF-16LE, true, apple, UTF-16",
    "UTF-16BE, true, apple, UTF-16",
    "UTF-16LE, true, 苹果, UTF-16",
    "UTF-16BE, true, 苹果, UTF-16",
    "UTF-16LE, false, apple, UTF-16LE",
    "UTF-16BE, false, apple, UTF-16BE"
  })
  void utf16IsRefusedBeforeAnyLineIsReturned(
      Charset charset, boolean marked, String word, String advice) {
    String text = (marked ? "\uFEFF" : "") + word + "\r\nb\r\n";
    var reader = new LineReader(new ByteArrayInputStream(text.getBytes(charset)), 100);

    assertThatThrownBy(reader::next).hasMessageEndingWith("iconv -f " + advice + " -t UTF-8");
  }

  @Test
  void linesThatAllEndInCrAreRefusedAndNotSentAsOne() {
    assertThatThrownBy(() -> lines("a\rb\r")).hasMessageContaining("CR alone");
    assertThatThrownBy(() -> lines("a\rb")).hasMessageContaining("CR alone");
  }

  /** Reads a byte at a time, as from a slow pipe, so that every line spans several reads. */
  private static List<String> lines(String latin1) throws IOException {
    var slow =
        new ByteArrayInputStream(latin1.getBytes(ISO_8859_1)) {
          @Override
          public synchronized int read(byte[] into, int offset, int length) {
            return super.read(into, offset, 1);
          }
        };
    var reader = new LineReader(slow, 10);
    var lines = new ArrayList<String>();
    for (Line line = reader.next(); line != null; line = reader.next()) {
      lines.add(line.bytes().map(bytes -> bytes.toString(ISO_8859_1)).orElse("too long"));
    }
    return lines;
  }
}
