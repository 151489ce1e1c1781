package dev.quorumlog.promise;

import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.EnumDescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileOptions;
import com.google.protobuf.DescriptorProtos.MethodDescriptorProto;
import com.google.protobuf.DescriptorProtos.ServiceDescriptorProto;
import java.util.List;
import java.util.Locale;
import java.util.SortedSet;
import java.util.TreeSet;

/** All in a set of descriptors that the wire, the JSON form or generated code depends on. */
final class ProtoFacts {
  private final SortedSet<String> facts = new TreeSet<>();

  private ProtoFacts() {}

  static SortedSet<String> of(List<FileDescriptorProto> files) {
    var found = new ProtoFacts();
    files.forEach(found::addFile);
    return found.facts;
  }

  /** A field's type as it is written in a file, but with its package. */
  static String typeOf(FieldDescriptorProto field) {
    String label =
        field.getLabel() == FieldDescriptorProto.Label.LABEL_REPEATED
            ? "repeated "
            : field.getProto3Optional() ? "optional " : "";
    return label
        + (field.hasTypeName()
            ? field.getTypeName().substring(1)
            : field.getType().name().substring("TYPE_".length()).toLowerCase(Locale.ROOT));
  }

  private void addFile(FileDescriptorProto file) {
    FileOptions options = file.getOptions();
    add(
        "%s: %s, java_package=%s java_multiple_files=%s java_outer_classname=%s",
        file.getName(),
        file.getSyntax(),
        options.getJavaPackage(),
        options.getJavaMultipleFiles(),
        options.hasJavaOuterClassname() ? options.getJavaOuterClassname() : "(default)");
    // Python, Go and C++ import by file, so a type may not move to another.
    file.getMessageTypeList().forEach(each -> addMessage(file.getPackage(), each, file.getName()));
    file.getEnumTypeList().forEach(each -> addEnum(file.getPackage(), each, file.getName()));
    file.getServiceList().forEach(each -> addService(file.getPackage(), each, file.getName()));
  }

  private void addMessage(String scope, DescriptorProto message, String file) {
    String name = scope + "." + message.getName();
    add("%s: %s in %s", name, message.getOptions().getMapEntry() ? "map entry" : "message", file);
    for (FieldDescriptorProto field : message.getFieldList()) {
      add(
          "%s.%s = %s: %s%s%s",
          name,
          field.getName(),
          field.getNumber(),
          typeOf(field),
          field.hasOneofIndex() && !field.getProto3Optional()
              ? " in oneof " + message.getOneofDecl(field.getOneofIndex()).getName()
              : "",
          field.hasJsonName() ? " json_name=" + field.getJsonName() : "");
    }
    message.getNestedTypeList().forEach(each -> addMessage(name, each, file));
    message.getEnumTypeList().forEach(each -> addEnum(name, each, file));
  }

  private void addEnum(String scope, EnumDescriptorProto type, String file) {
    String name = scope + "." + type.getName();
    add("%s: enum in %s", name, file);
    type.getValueList()
        .forEach(value -> add("%s.%s = %s", name, value.getName(), value.getNumber()));
  }

  private void addService(String scope, ServiceDescriptorProto service, String file) {
    String name = scope + "." + service.getName();
    add("%s: service in %s", name, file);
    for (MethodDescriptorProto method : service.getMethodList()) {
      add(
          "%s/%s: %s%s -> %s%s",
          name,
          method.getName(),
          method.getClientStreaming() ? "stream " : "",
          method.getInputType().substring(1),
          method.getServerStreaming() ? "stream " : "",
          method.getOutputType().substring(1));
    }
  }

  private void add(String format, Object... values) {
    facts.add(format.formatted(values));
  }
}
