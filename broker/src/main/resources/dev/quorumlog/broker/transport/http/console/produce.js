// Writing records: one that is typed, one that is sent again, or a file.
import { action } from "./action.js";
import { call, describeTopic, isRefusal, requireAll } from "./api.js";
import { base64Of } from "./bytes.js";
import { count, plural, size } from "./format.js";
import { readFile } from "./record-files.js";
import { choice, field, notice, partitionField, tick } from "./ui.js";

const MAX_FILE_BYTES = 32e6;
const CALL_RECORDS = 1000;
const CALL_CHARS = 1e6;

async function writeOne(topic, partition, record) {
  const [result] = (await call("Produce", { topic, partition, records: [record] })).results;
  requireAll([result.refusal]);
  return `Written to partition ${result.partition} of ${topic}, at offset ${result.offset}.`;
}

export const produce = (topic, done) =>
  action({
    title: "Produce",
    fields: (values) => [
      field("Key", { name: "key" }, "Leave it empty for none."),
      field("Value", { name: "value", rows: 5, disabled: Boolean(values.tombstone) }),
      tick("No value, which deletes the key from a compacted topic", { name: "tombstone" }),
      field("Headers", { name: "headers", rows: 2, placeholder: "trace=a1" }, "One on each line."),
      partitionField(topic, "By key"),
    ],
    run: (values) =>
      writeOne(topic.name, values.partition || undefined, {
        key: values.key ? base64Of(values.key) : undefined,
        value: values.tombstone ? undefined : base64Of(values.value),
        headers: values.headers
          .split("\n")
          .filter(Boolean)
          .map((line) => {
            const [key, ...rest] = line.split("=");
            return { key, value: base64Of(rest.join("=")) };
          }),
      }),
    done,
  });

export const sendAgain = (topic, { key, value, headers }) =>
  action({
    title: "Send again",
    fields: () => field("To topic", { name: "topic", required: true, defaultValue: topic }),
    run: async (values) => {
      const target = values.topic.trim();
      // A slip in the name must not make a topic.
      await describeTopic(target);
      return writeOne(target, undefined, { key, value, headers });
    },
  });

/** Cuts lines into calls. Each partition's lines keep their order. */
function calls(lines, partitionCount) {
  const open = new Map();
  const all = [];
  for (const { partition: named, record } of lines) {
    const partition = named >= 0 && named < partitionCount ? named : undefined;
    const chars = JSON.stringify(record).length;
    let last = open.get(partition);
    if (!last || last.records.length === CALL_RECORDS || last.chars + chars > CALL_CHARS) {
      last = { partition, records: [], chars: 0 };
      open.set(partition, last);
      all.push(last);
    }
    last.records.push(record);
    last.chars += chars;
  }
  return all;
}

export const importFile = (topic, done) =>
  action({
    title: "Import",
    fields: () => [
      field(
        "File",
        { name: "file", type: "file", required: true },
        `Up to ${size(MAX_FILE_BYTES)}. For more, use quorumlog produce.`,
      ),
      choice("Each line is", { name: "form" }, [
        ["export", "a record in JSON, as exported"],
        ["value", "a value"],
      ]),
    ],
    preview: async ({ file, form }) => {
      if (file.size > MAX_FILE_BYTES) {
        throw new Error(`The file has ${size(file.size)}, which is too much.`);
      }
      const plan = await readFile(file, form === "export");
      return {
        shown: notice("good", `The file holds ${plural(plan.length, "record")}.`),
        plan,
        blocked: plan.length === 0,
      };
    },
    run: async (_, lines) => {
      let written = 0;
      try {
        for (const { partition, records } of calls(lines, topic.totalPartitions)) {
          const { results } = await call("Produce", { topic: topic.name, partition, records });
          written += results.filter((each) => !isRefusal(each.refusal)).length;
          requireAll(results.map((each) => each.refusal));
        }
      } catch (error) {
        error.message = `It stopped after ${count(written)} of ${plural(lines.length, "record")}, which stay in the topic. ${error.message}`;
        throw error;
      }
      return `Written: ${plural(written, "record")}.`;
    },
    done,
  });
