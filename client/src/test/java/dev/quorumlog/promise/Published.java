package dev.quorumlog.promise;

import com.google.common.base.Suppliers;
import com.google.common.reflect.ClassPath;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.GeneratedFile;
import dev.quorumlog.client.Admin;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Finds what this build offers to users, so that a new file or class needs no listing. */
final class Published {
  private static final Supplier<ClassPath> CLASS_PATH = Suppliers.memoize(Published::scan);

  private Published() {}

  /** The files of {@code quorumlog.v1}, by name. */
  static List<FileDescriptorProto> protoFiles() {
    return classesOf("dev.quorumlog.v1")
        .filter(GeneratedFile.class::isAssignableFrom)
        .map(Published::descriptorOf)
        .sorted(Comparator.comparing(FileDescriptorProto::getName))
        .toList();
  }

  /** The client's public top-level types. Its tests share the package, and are left out. */
  static List<Class<?>> clientTypes() {
    return classesOf(Admin.class.getPackageName())
        .filter(type -> Modifier.isPublic(type.getModifiers()))
        .filter(type -> origin(type).toString().equals(origin(Admin.class).toString()))
        .toList();
  }

  private static Stream<Class<?>> classesOf(String packageName) {
    return CLASS_PATH.get().getTopLevelClassesRecursive(packageName).stream()
        .map(ClassPath.ClassInfo::load);
  }

  private static URL origin(Class<?> type) {
    return type.getProtectionDomain().getCodeSource().getLocation();
  }

  private static FileDescriptorProto descriptorOf(Class<?> file) {
    try {
      return ((FileDescriptor) file.getMethod("getDescriptor").invoke(null)).toProto();
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  private static ClassPath scan() {
    try {
      return ClassPath.from(Admin.class.getClassLoader());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
