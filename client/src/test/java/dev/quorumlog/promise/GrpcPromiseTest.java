package dev.quorumlog.promise;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.TextFormat;
import java.io.IOException;
import java.util.List;
import java.util.SortedSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Fails the build on a breaking change to {@code quorumlog.v1}. */
class GrpcPromiseTest {
  private static final String SAMPLE =
      """
      name: "a.proto" package: "p" syntax: "proto3"
      options { java_package: "j" java_multiple_files: true }
      message_type {
        name: "Order"
        field { name: "id" number: 1 type: TYPE_INT64 }
        field { name: "note" number: 2 type: TYPE_STRING proto3_optional: true oneof_index: 1 }
        field { name: "card" number: 3 type: TYPE_BYTES oneof_index: 0 }
        field { name: "lines" number: 4 label: LABEL_REPEATED type_name: ".p.Order.Line" }
        nested_type { name: "Line" field { name: "count" number: 1 type: TYPE_INT32 } }
        enum_type { name: "State" value { name: "NEW" number: 0 } value { name: "PAID" number: 7 } }
        oneof_decl { name: "payment" } oneof_decl { name: "_note" }
      }
      message_type { name: "Empty" }
      service {
        name: "Shop"
        method { name: "Watch" input_type: ".p.Empty" output_type: ".p.Order" server_streaming: true }
      }
      """;

  @Test
  void everyPromisedFactStillHolds() throws IOException {
    Baseline.named("quorumlog.v1.txt").guard(ProtoFacts.of(Published.protoFiles()));
  }

  static Stream<Arguments> breaks() {
    return Stream.of(
        arguments("a field goes", "field { name: \"id\" number: 1 type: TYPE_INT64 }", ""),
        arguments("a field is renamed", "\"id\"", "\"key\""),
        arguments("a field is renumbered", "number: 3", "number: 9"),
        arguments("a field changes type", "TYPE_INT64", "TYPE_SINT64"),
        arguments("a field holds another message", "\".p.Order.Line\"", "\".p.Empty\""),
        arguments("a field gets a JSON name", "\"id\"", "\"id\" json_name: \"ID\""),
        arguments("a list becomes one value", "label: LABEL_REPEATED", ""),
        arguments("a field loses presence", "proto3_optional: true oneof_index: 1", ""),
        arguments("a field leaves its oneof", "oneof_index: 0", ""),
        arguments("a field joins a oneof", "TYPE_INT64", "TYPE_INT64 oneof_index: 0"),
        arguments("a nested field changes", "TYPE_INT32", "TYPE_BOOL"),
        arguments("an empty message goes", "message_type { name: \"Empty\" }", ""),
        arguments("a constant is renamed", "PAID", "DONE"),
        arguments("a constant is renumbered", "number: 7", "number: 8"),
        arguments("a call is renamed", "Watch", "Follow"),
        arguments("a call stops streaming", "server_streaming: true", ""),
        arguments("a call takes a stream", "\"Watch\"", "\"Watch\" client_streaming: true"),
        arguments("a call takes another message", "\".p.Empty\"", "\".p.Order\""),
        arguments("a service is renamed", "Shop", "Store"),
        arguments("the package changes", "package: \"p\"", "package: \"q\""),
        arguments("the Java package changes", "\"j\"", "\"k\""),
        arguments("the types move to another file", "a.proto", "b.proto"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("breaks")
  void aBreakLosesAFact(String change, String from, String to) throws IOException {
    SortedSet<String> lost = facts(SAMPLE);
    lost.removeAll(facts(SAMPLE.replace(from, to)));

    assertThat(lost).isNotEmpty();
  }

  @Test
  void additionsKeepEveryFact() throws IOException {
    String grown =
        SAMPLE
                .replace("\"Empty\"", "\"Empty\" field { name: \"all\" number: 1 type: TYPE_BOOL }")
                .replace("\"State\"", "\"State\" value { name: \"SENT\" number: 8 }")
                .replace(
                    "\"Shop\"",
                    "\"Shop\" method { name: \"Buy\" input_type: \".p.Order\" output_type: \".p.Empty\" }")
            + "message_type { name: \"Refund\" }";

    assertThat(facts(grown)).containsAll(facts(SAMPLE)).hasSize(facts(SAMPLE).size() + 4);
  }

  private static SortedSet<String> facts(String descriptor) throws IOException {
    return ProtoFacts.of(List.of(TextFormat.parse(descriptor, FileDescriptorProto.class)));
  }
}
