package dev.quorumlog.broker.core.partition.transaction;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Lists;
import com.google.common.primitives.ImmutableLongArray;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.AbortedPage;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A partition's aborted transactions, in the order of their markers, at 24 bytes each. It is
 * immutable, so a reader thread can keep the one that its read began with. It is stored in pages,
 * of which only the last ever grows.
 */
public final class Aborts {
  static final Aborts NONE = new Aborts(List.of());

  private static final int PAGE_SIZE = 128;
  private static final int FIELDS = 3;

  /** One transaction. Its producer's transactional batches between the two offsets are its own. */
  public record Abort(long producerId, long firstOffset, long markerOffset) {}

  /** Has at least one transaction. */
  record Page(ImmutableLongArray fields, long lowestOffset) {
    static Page of(List<Abort> aborts) {
      ImmutableLongArray.Builder fields = ImmutableLongArray.builder(FIELDS * aborts.size());
      long lowest = Long.MAX_VALUE;
      for (Abort abort : aborts) {
        fields.add(abort.producerId()).add(abort.firstOffset()).add(abort.markerOffset());
        lowest = Math.min(lowest, abort.firstOffset());
      }
      return new Page(fields.build(), lowest);
    }

    static Page decode(ByteString row) {
      List<Long> fields = Stored.parse(AbortedPage.parser(), row).getFieldsList();
      return of(new Page(ImmutableLongArray.copyOf(fields), 0).all());
    }

    ByteString encode() {
      return AbortedPage.newBuilder().addAllFields(fields.asList()).build().toByteString();
    }

    /** Names it: the offset of its first marker. */
    long key() {
      return get(0).markerOffset();
    }

    private long lastMarker() {
      return fields.get(fields.length() - 1);
    }

    private int size() {
      return fields.length() / FIELDS;
    }

    private Abort get(int index) {
      int at = FIELDS * index;
      return new Abort(fields.get(at), fields.get(at + 1), fields.get(at + 2));
    }

    private List<Abort> all() {
      List<Abort> all = new ArrayList<>();
      for (int index = 0; index < size(); index++) {
        all.add(get(index));
      }
      return all;
    }
  }

  private final ImmutableList<Page> pages;

  /** For each page, the lowest first offset in it and all later ones, where a search can stop. */
  private final long[] lowestFrom;

  private Aborts(List<Page> pages) {
    this.pages = ImmutableList.copyOf(pages);
    lowestFrom = new long[pages.size()];
    long lowest = Long.MAX_VALUE;
    for (int index = pages.size() - 1; index >= 0; index--) {
      lowest = Math.min(lowest, pages.get(index).lowestOffset());
      lowestFrom[index] = lowest;
    }
  }

  static Aborts decode(Collection<ByteString> rows) {
    return rows.isEmpty()
        ? NONE
        : new Aborts(
            rows.stream().map(Page::decode).sorted(Comparator.comparingLong(Page::key)).toList());
  }

  /** The transaction of a producer's transactional batch or marker, if that was aborted. */
  public @Nullable Abort find(long producerId, long offset) {
    for (int at = pageOf(offset); at < pages.size() && lowestFrom[at] <= offset; at++) {
      Page page = pages.get(at);
      for (int index = 0; page.lowestOffset() <= offset && index < page.size(); index++) {
        Abort abort = page.get(index);
        if (abort.producerId() == producerId && abort.markerOffset() >= offset) {
          return abort.firstOffset() <= offset ? abort : null;
        }
      }
    }
    return null;
  }

  List<Page> pages() {
    return pages;
  }

  @Nullable Page page(long key) {
    int at = pageOf(key);
    return at < pages.size() && pages.get(at).key() == key ? pages.get(at) : null;
  }

  /** Its marker must be after all others. */
  Aborts plus(Abort abort) {
    List<Page> next = new ArrayList<>(pages);
    boolean hasRoom = !next.isEmpty() && next.get(next.size() - 1).size() < PAGE_SIZE;
    List<Abort> last = hasRoom ? next.remove(next.size() - 1).all() : new ArrayList<>();
    last.add(abort);
    next.add(Page.of(last));
    return new Aborts(next);
  }

  /** Without the pages whose markers are all below an offset. */
  Aborts from(long offset) {
    int at = pageOf(offset);
    return at == 0 ? this : new Aborts(pages.subList(at, pages.size()));
  }

  /** Without the transactions whose markers are not below an offset, which go to {@code cut}. */
  Aborts before(long offset, List<Abort> cut) {
    int at = pageOf(offset);
    List<Page> next = new ArrayList<>(pages.subList(0, at));
    List<Abort> last = new ArrayList<>();
    for (Page page : pages.subList(at, pages.size())) {
      page.all().forEach(abort -> (abort.markerOffset() < offset ? last : cut).add(abort));
    }
    if (!last.isEmpty()) {
      next.add(Page.of(last));
    }
    return new Aborts(next);
  }

  /** The first page with a marker at or after an offset. */
  private int pageOf(long offset) {
    int found = Collections.binarySearch(Lists.transform(pages, Page::lastMarker), offset);
    return found >= 0 ? found : -found - 1;
  }
}
