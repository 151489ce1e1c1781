package dev.quorumlog.promise;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.EnumDescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.DescriptorProtos.MethodDescriptorProto;
import com.google.protobuf.DescriptorProtos.ServiceDescriptorProto;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Writes the gRPC reference from the descriptors and the comments in their files. */
class GrpcPageTest {
  private static final Path PAGE = Path.of("../docs/reference/grpc-reference.md");
  private static final Path SOURCES = Path.of("../proto/src/main/proto");
  private static final Pattern OUR_TYPE = Pattern.compile("\\.?quorumlog\\.v1\\.([\\w.]+)");

  private final Map<String, String> comments = new HashMap<>();
  private final StringBuilder page =
      new StringBuilder(
          """
          <!-- Written by GrpcPageTest. Run it with -Ddocs.update=true after changing a .proto file. -->
          # gRPC reference

          Every call and message of `quorumlog.v1`. [The gRPC API](grpc.md) has examples, errors and limits.
          """);

  @Test
  void thePageIsCurrent() throws IOException {
    List<FileDescriptorProto> files = Published.protoFiles();
    for (FileDescriptorProto file : files) {
      comments.putAll(ProtoComments.of(SOURCES.resolve(file.getName())));
    }
    page.append("\n## Services\n");
    files.forEach(file -> file.getServiceList().forEach(this::describeService));
    for (FileDescriptorProto file : files) {
      page.append("\n## Types in `%s`\n".formatted(file.getName()));
      file.getMessageTypeList().forEach(message -> describeMessage("", message));
      file.getEnumTypeList().forEach(type -> describeEnum("", type));
    }

    if (Boolean.getBoolean("docs.update")) {
      Files.writeString(PAGE, page);
    }
    assertThat(Files.readString(PAGE))
        .as("run this test with -Ddocs.update=true")
        .isEqualTo(page.toString());
  }

  private void describeService(ServiceDescriptorProto service) {
    heading(service.getName());
    page.append("\n| Call | Takes | Gives | Does |\n|---|---|---|---|\n");
    for (MethodDescriptorProto method : service.getMethodList()) {
      row(
          "`" + method.getName() + "`",
          (method.getClientStreaming() ? "stream of " : "") + linked(method.getInputType()),
          (method.getServerStreaming() ? "stream of " : "") + linked(method.getOutputType()),
          comment(service.getName() + "." + method.getName()));
    }
  }

  private void describeMessage(String scope, DescriptorProto message) {
    if (message.getOptions().getMapEntry()) {
      return;
    }
    String name = scope + message.getName();
    heading(name);
    page.append(
        message.getFieldCount() == 0
            ? "\nNo fields.\n"
            : "\n| Field | Number | Type | Meaning |\n|---|---|---|---|\n");
    for (FieldDescriptorProto field : message.getFieldList()) {
      row(
          "`" + field.getName() + "`",
          Integer.toString(field.getNumber()),
          linked(typeOf(message, field)),
          comment(name + "." + field.getName()));
    }
    message.getNestedTypeList().forEach(nested -> describeMessage(name + ".", nested));
    message.getEnumTypeList().forEach(nested -> describeEnum(name + ".", nested));
  }

  private void describeEnum(String scope, EnumDescriptorProto type) {
    String name = scope + type.getName();
    heading(name);
    page.append("\n| Value | Number | Meaning |\n|---|---|---|\n");
    for (var value : type.getValueList()) {
      row(
          "`" + value.getName() + "`",
          Integer.toString(value.getNumber()),
          comment(name + "." + value.getName()));
    }
  }

  private static String typeOf(DescriptorProto message, FieldDescriptorProto field) {
    for (DescriptorProto entry : message.getNestedTypeList()) {
      if (entry.getOptions().getMapEntry() && field.getTypeName().endsWith("." + entry.getName())) {
        return "map of %s to %s"
            .formatted(ProtoFacts.typeOf(entry.getField(0)), ProtoFacts.typeOf(entry.getField(1)));
      }
    }
    return field.hasOneofIndex() && !field.getProto3Optional()
        ? "%s, in oneof `%s`"
            .formatted(
                ProtoFacts.typeOf(field), message.getOneofDecl(field.getOneofIndex()).getName())
        : ProtoFacts.typeOf(field);
  }

  private static String linked(String type) {
    return OUR_TYPE
        .matcher(type)
        .replaceAll(
            name ->
                "[%s](#%s)"
                    .formatted(
                        name.group(1), name.group(1).replace(".", "").toLowerCase(Locale.ROOT)));
  }

  private void heading(String name) {
    String comment = comment(name);
    page.append("\n### " + name + "\n").append(comment.isEmpty() ? "" : "\n" + comment + "\n");
  }

  private String comment(String name) {
    assertThat(comments.get(name)).as("%s is declared on a line of its own", name).isNotNull();
    return comments.get(name).replace("|", "\\|").replace("<", "&lt;").replace("__", "\\_\\_");
  }

  private void row(String... cells) {
    page.append("| " + String.join(" | ", cells) + " |\n");
  }
}
