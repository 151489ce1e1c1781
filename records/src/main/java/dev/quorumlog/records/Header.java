package dev.quorumlog.records;

import com.google.protobuf.ByteString;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A named value on a record. A record's headers keep their order, and a key may repeat. */
public record Header(String key, @Nullable ByteString value) {
  public Header {
    Objects.requireNonNull(key, "a header's key");
  }
}
