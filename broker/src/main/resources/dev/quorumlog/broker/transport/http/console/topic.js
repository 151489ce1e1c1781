// One topic: its records, partitions and settings.
import { h } from "preact";
import { action } from "./action.js";
import { go, href } from "./address.js";
import { call, describeTopic, offsets, useLoaded } from "./api.js";
import { count, plural, sum } from "./format.js";
import { Records } from "./records.js";
import { survival } from "./topics.js";
import {
  badge,
  bar,
  choice,
  field,
  grid,
  link,
  notice,
  paged,
  pager,
  show,
  stale,
  tabs,
  tags,
  unknown,
} from "./ui.js";

const { div, small } = tags;

/** The first and the end offset of each partition. */
async function extents(topic, indexes) {
  const partitions = indexes.map((partition) => ({ topic, partition }));
  const [starts, ends] = await Promise.all(
    ["EARLIEST", "LATEST"].map((kind) =>
      offsets(partitions, { kind, isolation: "READ_UNCOMMITTED" }),
    ),
  );
  return indexes.map((_, index) => ({ start: starts[index]?.offset, end: ends[index]?.offset }));
}

const remove = (topic) =>
  action({
    title: "Delete the topic",
    confirm: topic.name,
    preview: async () => {
      const all = await extents(
        topic.name,
        topic.partitions.map((each) => each.partition),
      );
      const sizes = all.flatMap(({ start, end }) =>
        start === undefined || end === undefined ? [] : [end - start],
      );
      const more =
        sizes.length < all.length
          ? `, and all of ${plural(all.length - sizes.length, "partition")} that did not answer`
          : "";
      const text = `This deletes up to ${plural(sum(sizes), "record")} in ${plural(sizes.length, "partition")}${more}, with every group's offsets for them.`;
      return { shown: notice("bad", text), plan: topic.id };
    },
    // By id, so that a topic that was made again after the preview is not the one to go.
    run: async (_, id) => {
      await call("DeleteTopic", { id });
      go(href("topics"));
    },
  });

const trim = (topic, done) =>
  action({
    title: "Trim",
    confirm: topic.name,
    fields: () => [
      choice(
        "Partition",
        { name: "partition" },
        topic.partitions.map(({ partition }) => [partition, partition]),
      ),
      field("Delete the records before offset", {
        name: "before",
        required: true,
        pattern: "\\d+",
        inputMode: "numeric",
      }),
    ],
    preview: async ({ partition, before }) => {
      const [{ start, end }] = await extents(topic.name, [Number(partition)]);
      if (start === undefined || end === undefined) {
        throw new Error("The partition's leader did not answer.");
      }
      if (BigInt(before) <= start || BigInt(before) > end) {
        throw new Error(`The partition starts at offset ${start} and ends at ${end}.`);
      }
      return {
        shown: notice(
          "bad",
          `This deletes offsets ${start} to ${BigInt(before) - 1n}: up to ${plural(BigInt(before) - start, "record")}.`,
        ),
      };
    },
    run: async ({ partition, before }) => {
      await call("DeleteRecords", { topic: topic.name, partition, beforeOffset: before });
    },
    done,
  });

const grow = (topic, done) =>
  action({
    title: "Add partitions",
    fields: () => [
      field("Partitions in all", {
        name: "partitions",
        type: "number",
        min: topic.partitions.length + 1,
        required: true,
      }),
      notice(
        "warn",
        "Keys will then go to other partitions than before, and partitions cannot be taken away.",
      ),
    ],
    run: async ({ partitions }) => {
      await call("AlterTopic", { name: topic.name, partitions });
    },
    done,
  });

function Partitions({ topic, query, done }) {
  const page = paged(topic.partitions, query);
  const indexes = page.rows.map((each) => each.partition);
  const loaded = useLoaded(() => extents(topic.name, indexes), [indexes]);
  const offset = (value) => (value === undefined ? unknown() : `${value}`);
  const reload = () => [done, loaded.reload].forEach((each) => void each());
  return [
    bar(grow(topic, reload), trim(topic, reload)),
    show(loaded, (known) =>
      grid(
        ["Partition", "Leader", "Copies", "In sync", "#First offset", "#End offset"],
        page.rows.map((each, index) => [
          link("durability", topic.name, { partition: each.partition }, each.partition),
          each.leader ?? badge("bad", "none"),
          each.replicas.join(", "),
          each.isr.join(", "),
          offset(known[index].start),
          offset(known[index].end),
        ]),
      ),
    ),
    pager(page),
  ];
}

/** Settings by which a lower value deletes what is stored. */
const DELETING = ["retention.ms", "retention.bytes", "cleanup.policy"];

function change(topic, setting, done) {
  const deletes = DELETING.includes(setting.name);
  return action({
    title: `Change ${setting.name}`,
    text: "Change",
    confirm: deletes ? topic.name : undefined,
    fields: (values) => [
      field(
        "Value",
        { name: "value", defaultValue: setting.value },
        `${setting.description} Leave it empty for the cluster's value.`,
      ),
      setting.name === "min.insync.replicas" &&
        values.value &&
        survival(topic.replicationFactor, Number(values.value)),
      deletes &&
        notice(
          "warn",
          `It is ${setting.value} now. Records that the new value does not keep are deleted within moments.`,
        ),
    ],
    run: async ({ value }) => {
      await call("AlterTopic", {
        name: topic.name,
        ...(value ? { set: { [setting.name]: value } } : { unset: [setting.name] }),
      });
    },
    done,
  });
}

function Settings({ topic, done }) {
  const loaded = useLoaded(() => call("DescribeSettings", { topic: topic.name }), []);
  const reload = () => [done, loaded.reload].forEach((each) => void each());
  return [
    survival(topic.replicationFactor, topic.minInsyncReplicas),
    show(loaded, ({ settings }) =>
      grid(
        ["Setting", "Value", "From", ""],
        settings.map((each) => [
          div({}, each.name, small({}, each.description)),
          each.value,
          each.source === "TOPIC" ? badge("good", "topic") : each.source.toLowerCase(),
          change(topic, each, reload),
        ]),
      ),
    ),
    bar(remove(topic)),
  ];
}

export function Topic({ name, query }) {
  const loaded = useLoaded(() => describeTopic(name), []);
  const body = { partitions: Partitions, settings: Settings }[query.tab] ?? Records;
  return show(loaded, (topic) => [
    tags.p(
      { class: "lead" },
      `${plural(topic.partitions.length, "partition")}, ${plural(topic.replicationFactor, "copy")} of each, and a minimum of ${count(topic.minInsyncReplicas)} in sync.`,
    ),
    stale(topic.possiblyStale),
    tabs("topics", name, query.tab, ["Records", "Partitions", "Settings"]),
    h(body, { key: topic.id, topic, query, done: loaded.reload }),
  ]);
}
