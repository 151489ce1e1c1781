package dev.quorumlog.promise;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The comment above each declaration of a file, which generated descriptors leave out. */
final class ProtoComments {
  private static final Pattern BLOCK = Pattern.compile("(message|enum|service|oneof) (\\w+) \\{.*");
  private static final Pattern MEMBER = Pattern.compile("rpc (\\w+)|(\\w+) = -?\\d+");

  private ProtoComments() {}

  /** By name within the package, such as {@code Log.Produce}. Takes one declaration a line. */
  static Map<String, String> of(Path file) throws IOException {
    var comments = new HashMap<String, String>();
    Deque<String> scopes = new ArrayDeque<>(List.of(""));
    var above = new ArrayList<String>();
    for (String padded : Files.readAllLines(file)) {
      String line = padded.strip();
      if (line.startsWith("//")) {
        above.add(line.substring(2).strip());
        continue;
      }
      String comment = String.join(" ", above).replaceAll(" +", " ");
      above.clear();
      Matcher block = BLOCK.matcher(line);
      Matcher member = MEMBER.matcher(line);
      if (block.matches()) {
        String name = scopes.element() + block.group(2);
        comments.put(name, comment);
        if (!line.endsWith("}")) {
          scopes.push(block.group(1).equals("oneof") ? scopes.element() : name + ".");
        }
      } else if (member.find()) {
        comments.put(scopes.element() + member.group(member.group(1) == null ? 2 : 1), comment);
      } else if (line.equals("}")) {
        scopes.pop();
      }
    }
    return comments;
  }
}
