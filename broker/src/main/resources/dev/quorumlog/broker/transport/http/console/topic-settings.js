// A topic's settings, and its deletion.
import { action } from "./action.js";
import { go, href } from "./address.js";
import { call, chosenPartitions, extents, useLoaded } from "./api.js";
import { duration, plural, size, sum } from "./format.js";
import { survival } from "./topics.js";
import { badge, bar, field, grid, notice, show, tags } from "./ui.js";

const { div, small } = tags;

/** Settings by which another value may delete what is stored. */
const DELETING = ["retention.ms", "retention.bytes", "cleanup.policy"];

/** In words, all of a topic's records, or those from before a time. @param {number} [before] */
async function stored(topic, before = undefined) {
  const all = await extents(chosenPartitions(topic), undefined, before);
  const sizes = all.flatMap((each) =>
    each ? [(before === undefined ? each.end : each.at) - each.start] : [],
  );
  const silent = all.length - sizes.length;
  const more = silent ? `, and more in ${plural(silent, "partition")} that did not answer` : "";
  return `up to ${plural(sum(sizes), "record")} in ${plural(sizes.length, "partition")}${more}`;
}

const remove = (topic) =>
  action({
    title: "Delete the topic",
    confirm: topic.name,
    preview: async () => ({
      shown: notice(
        "bad",
        `This deletes ${await stored(topic)}, with every group's offsets for them.`,
      ),
      plan: topic.id,
    }),
    // By id, so that a topic that was made again after the preview is not the one to go.
    run: async (_, id) => {
      await call("DeleteTopic", { id });
      go(href("topics"));
    },
  });

async function loss(topic, name, value) {
  if (name !== "cleanup.policy" && value.trim() === "-1") {
    return notice("good", "With no limit, this deletes nothing.");
  }
  const holds = `The topic holds ${await stored(topic)}.`;
  if (name !== "retention.ms" || !/^\d+$/.test(value.trim())) {
    return notice("bad", `${holds} Those that the new value does not keep are deleted.`);
  }
  // Retention goes by when a record was appended, which only its timestamp hints at.
  const older = await stored(topic, Math.max(0, Date.now() - Number(value)));
  return notice(
    "bad",
    `${holds} Those appended over ${duration(value)} ago are deleted. If their timestamps tell when that was, it is ${older}.`,
  );
}

function change(topic, { name, value, description }, done) {
  return action({
    title: `Change ${name}`,
    text: "Change",
    ...(DELETING.includes(name) && {
      confirm: topic.name,
      preview: async (values) => ({ shown: await loss(topic, name, values.value) }),
    }),
    fields: (values) => [
      field(
        "Value",
        { name: "value", defaultValue: value },
        `${description} Leave it empty for the cluster's value.`,
      ),
      name === "min.insync.replicas" &&
        values.value &&
        survival(topic.replicationFactor, Number(values.value)),
    ],
    run: async (values) => {
      await call("AlterTopic", {
        name: topic.name,
        ...(values.value ? { set: { [name]: values.value.trim() } } : { unset: [name] }),
      });
    },
    done,
  });
}

const changeCopies = (topic, done) =>
  action({
    title: "Change the copies",
    fields: ({ copies = topic.replicationFactor }) => [
      field(
        "Copies",
        {
          name: "copies",
          type: "number",
          min: 1,
          defaultValue: topic.replicationFactor,
          required: true,
        },
        "New copies are filled in the background. Brokers shows the moves.",
      ),
      // Where no minimum is asked for, it is half of the copies.
      survival(
        Number(copies),
        Math.min(Number(copies), topic.requestedMinInsyncReplicas || Math.ceil(copies / 2)),
      ),
    ],
    run: async ({ copies }) => {
      await call("AlterTopic", { name: topic.name, replicationFactor: copies });
    },
    done,
  });

/** A number of milliseconds or bytes, as people would say it. */
function gloss({ name, value }) {
  if (!/\.(ms|bytes)$/.test(name)) {
    return "";
  }
  if (value === "-1" || value === "9223372036854775807") {
    return "no limit";
  }
  return Number(value) >= 1000 ? (name.endsWith(".ms") ? duration : size)(value) : "";
}

/** The topic's own come first, and then those that decide what it keeps. */
const rank = ({ name, source }) =>
  source === "TOPIC" ? 0 : [...DELETING, "min.insync.replicas"].includes(name) ? 1 : 2;

export function Settings({ topic, done }) {
  const loaded = useLoaded(() => call("DescribeSettings", { topic: topic.name }), []);
  const reload = () => [done, loaded.reload].forEach((each) => void each());
  return [
    survival(topic.replicationFactor, topic.minInsyncReplicas),
    bar(changeCopies(topic, reload), remove(topic)),
    show(loaded, ({ settings }) =>
      grid(
        ["Setting", "Value", "From", ""],
        settings
          .toSorted((one, other) => rank(one) - rank(other))
          .map((each) => [
            div({}, each.name, small({}, each.description)),
            div({}, each.value, small({}, gloss(each))),
            each.source === "TOPIC" ? badge("good", "topic") : each.source.toLowerCase(),
            change(topic, each, reload),
          ]),
      ),
    ),
  ];
}
