package dev.quorumlog.architecture;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Checkout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Keeps the manual's links whole when a page, a heading or a source file moves. */
class LinksTest {
  private static final Pattern CODE_BLOCK = Pattern.compile("(?ms)^ *```.*?^ *```");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ +(.+)$");
  private static final Pattern RELATIVE_LINK =
      Pattern.compile("]\\((?!\\w+:)([^)#]*)(?:#([^)]*))?\\)");

  @Test
  void everyRelativeLinkAndAnchorResolves() throws IOException {
    List<Path> pages;
    try (Stream<Path> top = Files.list(Checkout.root());
        Stream<Path> docs = Files.walk(Checkout.root().resolve("docs"))) {
      pages = Stream.concat(top, docs).filter(file -> file.toString().endsWith(".md")).toList();
    }
    var broken = new ArrayList<String>();
    for (Path page : pages) {
      brokenLinks(page).forEach(link -> broken.add(page + ": " + link));
    }

    assertThat(pages).contains(Checkout.root().resolve("README.md"));
    assertThat(broken).isEmpty();
  }

  @Test
  void theReadmeLeadsToEveryPage() throws IOException {
    Path root = Checkout.root();
    try (Stream<Path> docs = Files.walk(root.resolve("docs"))) {
      List<String> links =
          docs.filter(file -> file.toString().endsWith(".md"))
              .map(page -> "](" + root.relativize(page) + ")")
              .toList();
      assertThat(prose(root.resolve("README.md"))).contains(links);
    }
  }

  @Test
  void aMissingFileOrHeadingIsFound(@TempDir Path directory) throws IOException {
    Path page =
        Files.writeString(
            directory.resolve("page.md"),
            """
            # What `acks=all` means
            [a](#what-acksall-means) [b](page.md#what-acksall-means) [c](https://example.org/)
            [d](gone.md) [e](page.md#comment)
            ```sh
            # comment
            ```
            """);

    assertThat(brokenLinks(page)).containsExactly("](gone.md)", "](page.md#comment)");
  }

  private static List<String> brokenLinks(Path page) throws IOException {
    var broken = new ArrayList<String>();
    for (MatchResult link : RELATIVE_LINK.matcher(prose(page)).results().toList()) {
      Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
      String anchor = link.group(2);
      if (!Files.exists(target) || (anchor != null && !anchors(target).contains(anchor))) {
        broken.add(link.group());
      }
    }
    return broken;
  }

  /** The anchors that GitHub gives a page's headings. */
  private static List<String> anchors(Path page) throws IOException {
    return HEADING
        .matcher(prose(page))
        .results()
        .map(heading -> heading.group(1).toLowerCase(Locale.ROOT))
        .map(title -> title.replaceAll("[^\\w -]", "").replace(' ', '-'))
        .toList();
  }

  private static String prose(Path page) throws IOException {
    return CODE_BLOCK.matcher(Files.readString(page)).replaceAll("");
  }
}
