package dev.quorumlog.it.kafka;

import com.google.common.collect.Lists;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.common.message.AlterClientQuotasRequestData;
import org.apache.kafka.common.message.AlterClientQuotasRequestData.EntityData;
import org.apache.kafka.common.message.AlterClientQuotasRequestData.EntryData;
import org.apache.kafka.common.message.AlterClientQuotasRequestData.OpData;
import org.apache.kafka.common.message.DescribeClientQuotasRequestData;
import org.apache.kafka.common.message.DescribeClientQuotasRequestData.ComponentData;
import org.apache.kafka.common.message.DescribeClientQuotasResponseData;

/** Good and bad requests about quotas. None that it sets is low enough to slow a script. */
record QuotaScript(Transcript out) {
  private static final String PRODUCE = "producer_byte_rate";
  private static final String FETCH = "consumer_byte_rate";
  private static final String CONNECT = "connection_creation_rate";
  private static final double AMPLE = 1e9;
  private static final int EXACT = 0;
  private static final int DEFAULT = 1;
  private static final int ANY = 2;

  void play() {
    describe("describe no quotas", false);
    set();
    filters();
    badFilters();
    badChanges();
    remove();
  }

  private void set() {
    out.whole(
        "validate a quota", alter(entry(user("bob"), set(PRODUCE, 5))).setValidateOnly(true), 1);
    out.whole("set two quotas", alter(entry(user("ann"), set(PRODUCE, 1000), set(FETCH, 2000))), 0);
    out.codes(
        "set quotas of every kind of entity",
        alter(
            entry(user(null), set(FETCH, AMPLE)),
            entry(entity("client-id", "till 1/é"), set(PRODUCE, 3000)),
            entry(entity("user", "ann", "client-id", "till"), set(PRODUCE, 4000)),
            entry(entity("user", "ann", "client-id", null), set(PRODUCE, 5000)),
            entry(entity("ip", "127.0.0.2"), set(CONNECT, 6)),
            entry(entity("ip", null), set(CONNECT, 7777))),
        1);
    out.awaitText(new DescribeClientQuotasRequestData(), 1, "7777");
  }

  private void filters() {
    describe("describe all quotas", false);
    describe("describe quotas strictly of nothing", true);
    describe("describe a user's quotas", false, match("user", EXACT, "ann"));
    describe("describe a user's quotas strictly", true, match("user", EXACT, "ann"));
    describe("describe the quotas of a user with none", false, match("user", EXACT, "bob"));
    describe("describe the default user's quotas", false, match("user", DEFAULT, null));
    describe("describe any user's quotas", true, match("user", ANY, null));
    describe("describe any client's quotas", false, match("client-id", ANY, null));
    describe(
        "describe a user's default client",
        true,
        match("user", EXACT, "ann"),
        match("client-id", DEFAULT, null));
    describe("describe any address's quotas", false, match("ip", ANY, null));
  }

  private void badFilters() {
    describe("describe quotas of an unknown type", false, match("team", ANY, null));
    describe("describe quotas of an empty type", false, match("", ANY, null));
    describe("describe quotas by an unknown match", false, match("user", 9, null));
    describe("describe quotas by no name", false, match("user", EXACT, null));
    describe("describe default quotas by a name", false, match("user", DEFAULT, "ann"));
    describe(
        "describe quotas by a type twice",
        false,
        match("user", ANY, null),
        match("user", ANY, null));
    describe(
        "describe quotas by user and address",
        false,
        match("user", ANY, null),
        match("ip", ANY, null));
  }

  private void badChanges() {
    change("set a quota of no entity", entity(), set(PRODUCE, 1));
    change("set a quota of an unknown type", entity("team", "a"), set(PRODUCE, 1));
    change("set a quota of an empty name", user(""), set(PRODUCE, 1));
    change(
        "set a quota of user and address", entity("user", "a", "ip", "127.0.0.2"), set(PRODUCE, 1));
    change("set an unknown quota", user("bob"), set("joy_rate", 1));
    change("set a user's connection rate", user("bob"), set(CONNECT, 1));
    change("set an address's byte rate", entity("ip", "127.0.0.2"), set(PRODUCE, 1));
    change("set a quota of zero", user("bob"), set(PRODUCE, 0));
    change("set a negative quota", user("bob"), set(PRODUCE, -1));
    change("set a fractional quota", user("bob"), set(PRODUCE, 1.5));
    change("set a quota twice", user("bob"), set(PRODUCE, 1), set(PRODUCE, 2));
    change("set a quota on request time", user("bob"), set("request_percentage", 50));
    change("set a quota of a host name", entity("ip", "localhost"), set(CONNECT, 1000));
    change("remove a quota that is not set", user("bob"), remove(PRODUCE));
    change("remove a quota on request time", user("bob"), remove("request_percentage"));
    change("remove an unknown quota", user("bob"), remove("joy_rate"));
  }

  private void remove() {
    out.codes(
        "change one quota and remove others",
        alter(
            entry(user("ann"), remove(PRODUCE), set(FETCH, 8888)),
            entry(entity("ip", null), remove(CONNECT))),
        1);
    out.awaitText(new DescribeClientQuotasRequestData(), 1, "8888");
    describe("describe the quotas that are left", false);
  }

  /** It is only validated, so that what one side alone takes shows in no later step. */
  private void change(String step, List<EntityData> entity, OpData... changes) {
    out.codes(step, alter(entry(entity, changes)).setValidateOnly(true), 1);
  }

  /** The protocol gives entries, their entities and their values no order. */
  private void describe(String step, boolean strict, ComponentData... filter) {
    var request =
        new DescribeClientQuotasRequestData().setStrict(strict).setComponents(List.of(filter));
    var answer = (DescribeClientQuotasResponseData) out.ask(request, 1);
    out.note(
        step,
        answer.errorCode() != 0
            ? "error " + answer.errorCode()
            : sorted(
                answer.entries().stream()
                    .map(entry -> sorted(entry.entity()) + sorted(entry.values()))
                    .toList()));
  }

  private static String sorted(List<?> items) {
    return items.stream().map(Object::toString).sorted().toList().toString();
  }

  private static AlterClientQuotasRequestData alter(EntryData... entries) {
    return new AlterClientQuotasRequestData().setEntries(List.of(entries));
  }

  private static EntryData entry(List<EntityData> entity, OpData... changes) {
    return new EntryData().setEntity(entity).setOps(List.of(changes));
  }

  private static List<EntityData> user(String name) {
    return entity("user", name);
  }

  /** A null name is the default. */
  private static List<EntityData> entity(String... typesAndNames) {
    return Lists.partition(Arrays.asList(typesAndNames), 2).stream()
        .map(pair -> new EntityData().setEntityType(pair.get(0)).setEntityName(pair.get(1)))
        .toList();
  }

  private static OpData set(String key, double value) {
    return new OpData().setKey(key).setValue(value);
  }

  private static OpData remove(String key) {
    return new OpData().setKey(key).setRemove(true);
  }

  private static ComponentData match(String type, int how, String name) {
    return new ComponentData().setEntityType(type).setMatchType((byte) how).setMatch(name);
  }
}
