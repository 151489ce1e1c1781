package dev.quorumlog.promise;

import static java.util.stream.Collectors.joining;

import com.google.common.reflect.TypeToken;
import java.lang.reflect.AnnotatedType;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that a program can come to depend on in some public types, and in every type of ours that
 * their signatures expose. The messages of {@code quorumlog.v1} are left to {@link ProtoFacts}.
 */
final class JavaFacts {
  private static final List<String> OBJECT_METHODS = List.of("equals", "hashCode", "toString");

  private final SortedSet<String> facts = new TreeSet<>();
  private final Set<Class<?>> seen = new HashSet<>();

  private JavaFacts() {}

  static SortedSet<String> of(Collection<Class<?>> types) {
    var found = new JavaFacts();
    types.forEach(found::addType);
    return found.facts;
  }

  private void addType(Class<?> type) {
    if (!isVisible(type.getModifiers()) || !isOurs(type) || !seen.add(type)) {
      return;
    }
    add(type, access(type.getModifiers()) + kind(type) + variables(type.getTypeParameters()));
    for (TypeToken<?> parent : TypeToken.of(type).getTypes()) {
      Class<?> raw = parent.getRawType();
      if (raw != type && raw != Object.class && isVisible(raw.getModifiers())) {
        // What an enum inherits depends on the JDK.
        if (!type.isEnum() || isOurs(raw)) {
          add(type, "is a " + name(parent.getType()));
        }
      }
    }
    boolean extendable = !Modifier.isFinal(type.getModifiers()) && !type.isSealed();
    if (extendable) {
      // One line, so that adding an abstract method breaks it too.
      add(
          type,
          methodsOf(type)
              .filter(method -> Modifier.isAbstract(method.getModifiers()))
              .map(method -> method.getName() + parameters(method))
              .distinct()
              .sorted()
              .collect(joining(", ", "can be extended by writing [", "]")));
    }
    Stream.of(type.getDeclaredConstructors())
        .filter(JavaFacts::isOffered)
        .forEach(each -> add(type, access(each.getModifiers()) + "new" + signature(each)));
    methodsOf(type)
        .filter(method -> isOurs(method.getDeclaringClass()))
        .filter(method -> !OBJECT_METHODS.contains(method.getName()))
        .forEach(method -> addMethod(type, method, extendable));
    Stream.concat(Stream.of(type.getFields()), Stream.of(type.getDeclaredFields()))
        .filter(field -> isOffered(field) && isOurs(field.getDeclaringClass()))
        .forEach(field -> addField(type, field));
    Stream.of(type.getDeclaredClasses()).forEach(this::addType);
  }

  private void addMethod(Class<?> type, Method method, boolean extendable) {
    int modifiers = method.getModifiers() & (Modifier.STATIC | (extendable ? Modifier.FINAL : 0));
    add(
        type,
        "%s%s%s%s -> %s"
            .formatted(
                access(method.getModifiers()),
                modifiers == 0 ? "" : Modifier.toString(modifiers) + " ",
                method.getName(),
                signature(method),
                name(method.getAnnotatedReturnType())));
  }

  private void addField(Class<?> type, Field field) {
    String fact =
        "%s %s %s"
            .formatted(
                Modifier.toString(field.getModifiers()),
                name(field.getAnnotatedType()),
                field.getName());
    // The compiler copies a constant's value into the programs that use it.
    boolean constant =
        Modifier.isStatic(field.getModifiers())
            && Modifier.isFinal(field.getModifiers())
            && (field.getType().isPrimitive() || field.getType() == String.class);
    try {
      field.setAccessible(true);
      add(type, constant ? fact + " = " + field.get(null) : fact);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }

  private String signature(Executable code) {
    String thrown =
        Stream.of(code.getGenericExceptionTypes()).map(this::name).sorted().collect(joining(", "));
    return variables(code.getTypeParameters())
        + parameters(code)
        + (thrown.isEmpty() ? "" : " throws " + thrown);
  }

  private String parameters(Executable code) {
    return Stream.of(code.getAnnotatedParameterTypes())
        .map(this::name)
        .collect(joining(", ", "(", code.isVarArgs() ? "...)" : ")"));
  }

  private String variables(TypeVariable<?>[] variables) {
    return variables.length == 0
        ? ""
        : Stream.of(variables)
            .map(each -> each + " extends " + names(each.getBounds()))
            .collect(joining(", ", "<", ">"));
  }

  private String names(Type[] types) {
    return Stream.of(types).map(this::name).collect(joining(" & "));
  }

  private String name(AnnotatedType type) {
    return (type.isAnnotationPresent(Nullable.class) ? "@Nullable " : "") + name(type.getType());
  }

  /** Naming a type exposes it, so its own facts are taken too. */
  private String name(Type type) {
    if (type instanceof Class<?> plain) {
      addType(plain.isArray() ? plain.getComponentType() : plain);
    } else if (type instanceof ParameterizedType generic) {
      name(generic.getRawType());
      names(generic.getActualTypeArguments());
    } else if (type instanceof WildcardType wildcard) {
      names(wildcard.getUpperBounds());
      names(wildcard.getLowerBounds());
    } else if (type instanceof GenericArrayType array) {
      name(array.getGenericComponentType());
    }
    return shorten(type.getTypeName());
  }

  private void add(Class<?> type, String fact) {
    facts.add(shorten(type.getName()) + ": " + fact);
  }

  private static String shorten(String name) {
    return name.replaceAll("\\b(java\\.lang\\.(?=[A-Z])|dev\\.quorumlog\\.)", "");
  }

  private static Stream<Method> methodsOf(Class<?> type) {
    return Stream.concat(Arrays.stream(type.getMethods()), Arrays.stream(type.getDeclaredMethods()))
        .filter(JavaFacts::isOffered);
  }

  private static String kind(Class<?> type) {
    if (type.isInterface()) {
      return "interface";
    }
    if (type.isEnum() || type.isRecord()) {
      return type.isEnum() ? "enum" : "record";
    }
    return Modifier.isAbstract(type.getModifiers()) ? "abstract class" : "class";
  }

  private static String access(int modifiers) {
    return Modifier.isProtected(modifiers) ? "protected " : "";
  }

  private static boolean isOffered(Member member) {
    return isVisible(member.getModifiers()) && !member.isSynthetic();
  }

  private static boolean isVisible(int modifiers) {
    return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
  }

  private static boolean isOurs(Class<?> type) {
    return type.getName().startsWith("dev.quorumlog.")
        && !type.getName().startsWith("dev.quorumlog.v1.");
  }
}
