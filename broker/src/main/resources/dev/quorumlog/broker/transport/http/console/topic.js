// One topic: its records, partitions and settings.
import { h } from "preact";
import { action } from "./action.js";
import { call, chosenPartitions, describeTopic, extents, useLoaded } from "./api.js";
import { count, plural } from "./format.js";
import { Records } from "./records.js";
import { Settings } from "./topic-settings.js";
import {
  badge,
  bar,
  field,
  grid,
  link,
  notice,
  PAGE_ROWS,
  pageOf,
  pager,
  partitionField,
  show,
  stale,
  tabs,
  tags,
  unknown,
} from "./ui.js";

const trim = (topic, done) =>
  action({
    title: "Trim",
    confirm: topic.name,
    fields: () => [
      partitionField(topic),
      field("Delete the records before offset", {
        name: "before",
        required: true,
        pattern: "\\d+",
        inputMode: "numeric",
      }),
    ],
    preview: async ({ partition, before }) => {
      const [extent] = await extents(chosenPartitions(topic, partition));
      if (!extent) {
        throw new Error("The partition's leader did not answer.");
      }
      const { start, end } = extent;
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
        min: topic.totalPartitions + 1,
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

async function loadPartitions(name, first) {
  const { partitions } = await describeTopic(name, first, PAGE_ROWS);
  const known = await extents(partitions.map(({ partition }) => ({ topic: name, partition })));
  return partitions.map((each, index) => ({ ...each, ...known[index] }));
}

function Partitions({ topic, query, done }) {
  const page = pageOf(topic.totalPartitions, query);
  const loaded = useLoaded(() => loadPartitions(topic.name, page.first), [page.first]);
  const offset = (value) => (value === undefined ? unknown() : `${value}`);
  const reload = () => [done, loaded.reload].forEach((each) => void each());
  return [
    bar(grow(topic, reload), trim(topic, reload)),
    show(loaded, (partitions) =>
      grid(
        ["Partition", "Leader", "Copies", "In sync", "#First offset", "#End offset"],
        partitions.map((each) => [
          link("durability", topic.name, { partition: each.partition }, each.partition),
          each.leader ?? badge("bad", "none"),
          each.replicas.join(", "),
          each.isr.join(", "),
          offset(each.start),
          offset(each.end),
        ]),
      ),
    ),
    pager(page),
  ];
}

export function Topic({ name, query }) {
  const loaded = useLoaded(() => describeTopic(name), []);
  const body = { partitions: Partitions, settings: Settings }[query.tab] ?? Records;
  return show(loaded, (topic) => [
    tags.p(
      { class: "lead" },
      `${plural(topic.totalPartitions, "partition")}, ${plural(topic.replicationFactor, "copy")} of each, and a minimum of ${count(topic.minInsyncReplicas)} in sync. `,
      link("groups", "", { filter: name, exact: true }, "Groups that read it"),
    ),
    stale(topic.possiblyStale),
    tabs("topics", name, query.tab, ["Records", "Partitions", "Settings"]),
    h(body, { key: topic.id, topic, query, done: loaded.reload }),
  ]);
}
