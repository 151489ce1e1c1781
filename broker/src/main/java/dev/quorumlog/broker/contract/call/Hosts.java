package dev.quorumlog.broker.contract.call;

import com.google.common.base.Splitter;
import com.google.common.net.InetAddresses;
import com.google.common.primitives.Ints;
import java.math.BigInteger;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The hosts that a rule can name: any, one IP address, or a range of them. */
public final class Hosts {
  private record Range(int width, BigInteger address, int bits) {
    boolean contains(Range one) {
      return one.width == width && one.address.xor(address).bitLength() <= width - bits;
    }
  }

  private Hosts() {}

  public static boolean isWellFormed(String host) {
    return host.equals(AclRules.ANY) || parse(host) != null;
  }

  /** Addresses are compared as numbers, since IPv6 has many ways to write one. */
  static boolean cover(String host, String client) {
    if (host.equals(AclRules.ANY) || host.equals(client)) {
      return true;
    }
    Range range = parse(host);
    Range one = parse(client.contains("%") ? client.substring(0, client.indexOf('%')) : client);
    return range != null && one != null && range.contains(one);
  }

  private static @Nullable Range parse(String host) {
    List<String> parts = Splitter.on('/').limit(2).splitToList(host);
    if (host.contains("%") || !InetAddresses.isInetAddress(parts.get(0))) {
      return null;
    }
    byte[] address = InetAddresses.forString(parts.get(0)).getAddress();
    int all = address.length * Byte.SIZE;
    Integer bits = parts.size() == 1 ? Integer.valueOf(all) : Ints.tryParse(parts.get(1));
    return bits == null || bits < 0 || bits > all
        ? null
        : new Range(all, new BigInteger(1, address), bits);
  }
}
