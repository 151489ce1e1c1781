package dev.quorumlog.broker.transport.http;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.common.primitives.Ints;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import dev.quorumlog.broker.transport.http.route.HttpError;
import dev.quorumlog.broker.transport.http.route.Json;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.v1.PlainRecord;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Reads the records of a produce call. One bad record refuses them all, before any is written. */
final class ProduceBody {
  static final int MAX_RECORDS = 50_000;
  static final int ANY_PARTITION = -1;

  /** A record, and the partition that it names. */
  record Entry(PlainRecord record, int partition) {}

  private ProduceBody() {}

  static List<Entry> parse(Request request) {
    Format format = Format.ofBody(request);
    List<Entry> entries = new ArrayList<>();
    try {
      JsonReader in = Json.reader(request.body());
      expect(in, JsonToken.BEGIN_OBJECT, "an object");
      in.beginObject();
      while (in.hasNext()) {
        if (in.nextName().equals("records")) {
          readRecords(in, format, entries);
        } else {
          in.skipValue();
        }
      }
      in.endObject();
      Json.expectEnd(in);
    } catch (IOException e) {
      throw Json.malformed(e);
    }
    if (entries.isEmpty()) {
      throw Fields.invalid(
          "The body must be {\"records\": [{\"value\": ...}, ...]}, with a record.");
    }
    return entries;
  }

  private static void readRecords(JsonReader in, Format format, List<Entry> entries)
      throws IOException {
    expect(in, JsonToken.BEGIN_ARRAY, "an array");
    in.beginArray();
    while (in.hasNext()) {
      if (entries.size() == MAX_RECORDS) {
        throw new HttpError(413, "A call may hold " + MAX_RECORDS + " records.");
      }
      entries.add(readRecord(in, format));
    }
    in.endArray();
  }

  private static Entry readRecord(JsonReader in, Format format) throws IOException {
    PlainRecord.Builder record = PlainRecord.newBuilder();
    int partition = ANY_PARTITION;
    expect(in, JsonToken.BEGIN_OBJECT, "an object");
    in.beginObject();
    while (in.hasNext()) {
      switch (in.nextName()) {
        case "key" -> Optional.ofNullable(format.read(in)).ifPresent(record::setKey);
        case "value" -> Optional.ofNullable(format.read(in)).ifPresent(record::setValue);
        case "partition" -> partition = readPartition(in);
        // Skipping a mistyped "value" would write a tombstone.
        default ->
            throw Fields.invalid(
                quote(in.getPath()) + " is not a field of a record: key, value or partition.");
      }
    }
    in.endObject();
    return new Entry(record.build(), partition);
  }

  private static int readPartition(JsonReader in) throws IOException {
    if (in.peek() == JsonToken.NULL) {
      in.nextNull();
      return ANY_PARTITION;
    }
    expect(in, JsonToken.NUMBER, "a number");
    Integer partition = Ints.tryParse(in.nextString());
    if (partition == null || partition < 0) {
      throw Fields.invalid(in.getPath() + " must be a whole number from 0.");
    }
    return partition;
  }

  private static void expect(JsonReader in, JsonToken token, String what) throws IOException {
    if (in.peek() != token) {
      throw Fields.invalid(in.getPath() + " must be " + what + ".");
    }
  }
}
