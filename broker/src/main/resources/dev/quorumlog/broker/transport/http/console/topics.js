// Finding and creating topics.
import { action } from "./action.js";
import { go, href } from "./address.js";
import { call, extents, partitionsOf, requireAll, useLoaded, view } from "./api.js";
import { count, plural, sum } from "./format.js";
import {
  bar,
  field,
  filter,
  grid,
  health,
  link,
  notice,
  pager,
  show,
  stale,
  unknown,
} from "./ui.js";

/** Records are counted for the topics in view, until they have this many partitions in all. */
const COUNTED_PARTITIONS = 1000;

/** What a topic with so many copies and that minimum lives through. */
export function survival(copies, minimum) {
  if (!(copies >= 1 && minimum >= 1 && minimum <= copies)) {
    return notice("bad", "The minimum must be between 1 and the number of copies.");
  }
  const kept =
    minimum <= copies / 2
      ? `An acknowledged record is on every copy that is in sync, which may be as few as ${minimum}.`
      : minimum === 1
        ? "An acknowledged record survives a crash or a power loss, but not the loss of its one disk."
        : `An acknowledged record survives the loss of any ${plural(minimum - 1, "disk")}.`;
  const spare = copies - minimum;
  const available =
    spare === 0
      ? "Writes stop while any of its brokers is down."
      : `Writes go on with ${plural(spare, "broker")} down.`;
  return notice(minimum > 1 && spare > 0 ? "good" : "warn", `${kept} ${available}`);
}

/** @param {string} text lines of NAME=VALUE */
function parseSettings(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  return Object.fromEntries(
    lines.map((line) => {
      const [, name, value] = /^([^=]+)=(.*)$/.exec(line.trim()) ?? [];
      if (!name) {
        throw new Error(`Write each setting as NAME=VALUE, not as “${line}”.`);
      }
      return [name.trim(), value.trim()];
    }),
  );
}

async function defaults() {
  const { brokers } = await call("Metadata", {});
  const copies = Math.min(3, brokers.length);
  return { copies, minimum: Math.min(2, copies) };
}

const create = ({ copies, minimum }) =>
  action({
    title: "Create a topic",
    fields: (values) => [
      field("Name", { name: "name", required: true }),
      bar(
        field("Partitions", {
          name: "partitions",
          type: "number",
          min: 1,
          defaultValue: 1,
          required: true,
        }),
        field("Copies", {
          name: "copies",
          type: "number",
          min: 1,
          defaultValue: copies,
          required: true,
        }),
        field("Minimum in sync", {
          name: "minimum",
          type: "number",
          min: 1,
          defaultValue: minimum,
          required: true,
        }),
      ),
      survival(Number(values.copies ?? copies), Number(values.minimum ?? minimum)),
      field(
        "Other settings",
        { name: "settings", rows: 2, placeholder: "retention.ms=86400000" },
        "One on each line.",
      ),
    ],
    run: async (values) => {
      const name = values.name.trim();
      const configs = { ...parseSettings(values.settings), "min.insync.replicas": values.minimum };
      const topic = {
        name,
        partitions: values.partitions,
        replicationFactor: values.copies,
        configs,
      };
      requireAll([(await call("CreateTopics", { topics: [topic] })).topics[0].refusal]);
      go(href("topics", name));
    },
  });

/** By topic: the offsets that it spans, or undefined if a partition did not answer. */
async function spans(rows) {
  const asked = [];
  for (const { name, partitions, state } of rows) {
    if (state !== "OFFLINE" && asked.length + partitions <= COUNTED_PARTITIONS) {
      asked.push(...partitionsOf(name, partitions));
    }
  }
  const byTopic = new Map();
  (asked.length ? await extents(asked) : []).forEach((extent, index) => {
    const { topic } = asked[index];
    byTopic.set(topic, [...(byTopic.get(topic) ?? []), extent && extent.end - extent.start]);
  });
  return { byTopic, asked: asked.length };
}

export function Topics({ query }) {
  const topics = useLoaded(() => view("topics", query), [query]);
  const rows = topics.data?.page.rows ?? [];
  const counted = useLoaded(
    () => spans(rows),
    [rows],
    ({ asked }) => 10 * asked,
  );
  const records = ({ name }) => {
    const sizes = counted.data?.byTopic.get(name);
    return !sizes
      ? "–"
      : counted.error || sizes.includes(undefined)
        ? unknown()
        : count(sum(sizes));
  };
  const suggested = useLoaded(defaults, []).data;
  return [
    bar(filter("Find a topic", query), suggested && create(suggested)),
    show(topics, ({ page, possiblyStale }) => [
      stale(possiblyStale),
      grid(
        ["Topic", "State", "#Records, up to", "#Partitions", "#Copies", "#Minimum"],
        page.rows.map((row) => [
          link("topics", row.name),
          health(row.state),
          records(row),
          count(row.partitions),
          row.copies,
          row.minimum,
        ]),
        query.filter ? "No topic has such a name." : "There is no topic yet.",
      ),
      pager(page),
    ]),
  ];
}
