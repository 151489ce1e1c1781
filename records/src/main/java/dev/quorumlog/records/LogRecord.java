package dev.quorumlog.records;

import com.google.protobuf.ByteString;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One record of a batch. Its key and values are views that keep the batch's bytes alive. */
public record LogRecord(
    long offset,
    long timestamp,
    @Nullable ByteString key,
    @Nullable ByteString value,
    List<Header> headers) {}
