// Browsing, tailing, searching and exporting a topic's records.
import { h } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { go, href } from "./address.js";
import { count, plural, size, time } from "./format.js";
import { importFile, produce } from "./produce.js";
import { brief, Record } from "./record.js";
import { toLine } from "./record-files.js";
import { extend, goBack, open, progress, step, unread, withOlder } from "./scan.js";
import {
  bar,
  choice,
  download,
  field,
  grid,
  notice,
  partitionField,
  tags,
  tick,
  valuesOf,
} from "./ui.js";

const { button, div, form, span } = tags;
const PAGE_RECORDS = 100;
const MAX_SHOWN = 2000;
const MAX_EXPORT_CHARS = 200e6;
const TAIL_MS = 1000;

/** The last offsets may hold no records, as after an abort, so a page goes back this often. */
const STEPS_BACK = 10;

const byTime = (one, other) =>
  Number(BigInt(one.timestamp) - BigInt(other.timestamp)) ||
  one.partition - other.partition ||
  Number(BigInt(one.offset) - BigInt(other.offset));
const byOffset = (one, other) => Number(BigInt(one.offset) - BigInt(other.offset));

/** Reads until there is a page more, the end, or a stop. `job.stopped` may be set at any time. */
async function read(job, report) {
  const { scan, tail } = job;
  const newestFirst = scan.from === "newest" || tail;
  const goal = newestFirst ? Number.POSITIVE_INFINITY : job.records.length + PAGE_RECORDS;
  const order = scan.cursors.length === 1 ? byOffset : byTime;
  const isFull = () => !newestFirst && job.records.length >= MAX_SHOWN;
  let stepsBack = 0;
  while (!job.stopped && job.records.length < goal && !isFull()) {
    const cursors = unread(scan);
    if (cursors.length === 0 && !tail) {
      const isShort = newestFirst && job.records.length < job.shown;
      if (!isShort || withOlder(scan).length === 0 || ++stepsBack > STEPS_BACK) {
        return;
      }
      goBack(scan);
      continue;
    }
    const share = newestFirst ? 1000 : Math.ceil(PAGE_RECORDS / cursors.length);
    // Four at a time, and every partition in its turn.
    for (let at = 0; at < cursors.length && !job.stopped && !isFull(); at += 4) {
      const steps = await Promise.allSettled(
        cursors.slice(at, at + 4).map((cursor) => step(scan, cursor, share)),
      );
      const all = [
        ...job.records,
        ...steps.flatMap((each) => (each.status === "fulfilled" ? each.value : [])),
      ].sort(order);
      job.records = newestFirst ? all.reverse().slice(0, tail ? PAGE_RECORDS : MAX_SHOWN) : all;
      report();
      for (const each of steps) {
        if (each.status === "rejected") {
          throw each.reason;
        }
      }
    }
    if (tail && unread(scan).length === 0) {
      await new Promise((resolve) => setTimeout(resolve, TAIL_MS));
      await extend(scan);
      // A tail that cannot keep up shows the newest, and says so.
      for (const cursor of scan.search.containing ? [] : scan.cursors) {
        if (cursor.end - cursor.next > PAGE_RECORDS) {
          cursor.next = cursor.end - BigInt(PAGE_RECORDS);
        }
      }
    }
  }
}

async function exportAll(topic, query, job, report) {
  const scan = await open(topic, { ...query, from: query.from ?? "oldest" }, true);
  if (scan.unknown.length) {
    throw new Error(`Partition ${scan.unknown[0]} did not answer. Export the others one by one.`);
  }
  const lines = [];
  let chars = 0;
  for (const cursor of scan.cursors) {
    while (cursor.next < cursor.end) {
      for (const record of await step(scan, cursor, 1000)) {
        lines.push(toLine(record));
        chars += lines[lines.length - 1].length;
      }
      if (job.stopped) {
        return;
      }
      if (chars > MAX_EXPORT_CHARS) {
        throw new Error(
          `An export holds up to ${size(MAX_EXPORT_CHARS)}. For more, use quorumlog consume --json.`,
        );
      }
      report(`Exporting: ${plural(lines.length, "record")}`);
    }
  }
  download(`${topic.name}.jsonl`, lines);
}

function Controls({ topic, query }) {
  const [from, setFrom] = useState(query.from ?? "");
  const [searches, setSearches] = useState(Boolean(query.search));
  const onSubmit = (event) => {
    event.preventDefault();
    const values = valuesOf(event.currentTarget);
    // With its zone, so that the address means the same to a colleague elsewhere.
    go(
      href("topics", topic.name, {
        ...values,
        time: values.time && new Date(values.time).toISOString(),
      }),
    );
  };
  return form(
    { class: "bar", onSubmit },
    partitionField(topic, "All", query.partition),
    choice(
      "From",
      { name: "from", value: from, onChange: (event) => setFrom(event.target.value) },
      [
        ["", searches ? "Anywhere" : "Newest"],
        ["oldest", "Oldest"],
        ["offset", "An offset"],
        ["time", "A time"],
      ],
    ),
    from === "offset" &&
      field("Offset", {
        name: "offset",
        required: true,
        pattern: "\\d+",
        defaultValue: query.offset,
      }),
    from === "time" &&
      field("Time", {
        name: "time",
        type: "datetime-local",
        step: 1,
        required: true,
        defaultValue: query.time && time(Date.parse(query.time)).replace(" ", "T"),
      }),
    field("Search", {
      name: "search",
      type: "search",
      maxLength: 300,
      defaultValue: query.search,
      onInput: (event) => setSearches(Boolean(event.target.value)),
    }),
    choice("In", { name: "within", initial: query.within }, [
      ["", "Anything"],
      ["key", "Keys"],
      ["value", "Values"],
      ["headers", "Headers"],
    ]),
    div(
      {},
      tick("Tail live", { name: "tail", defaultChecked: Boolean(query.tail) }),
      tick("Uncommitted too", { name: "uncommitted", defaultChecked: Boolean(query.uncommitted) }),
    ),
    button({ type: "submit", class: "solid" }, "Show"),
  );
}

export function Records({ topic, query }) {
  const current = useRef(/** @type {any} */ ({ records: [] }));
  const [, redraw] = useState({});
  const [round, setRound] = useState(0);
  const [opened, setOpened] = useState(undefined);
  const run = async (job, work) => {
    const report = (activity = undefined) => {
      job.activity = activity;
      redraw({});
    };
    Object.assign(job, { running: true, stopped: false, error: undefined });
    report();
    await work(report).catch((error) => {
      job.error = error.message;
    });
    job.running = false;
    report();
  };
  useEffect(() => {
    /** @type {any} */
    const job = { records: [], shown: PAGE_RECORDS, tail: Boolean(query.tail) };
    current.current = job;
    setOpened(undefined);
    run(job, async (report) => {
      job.scan = await open(
        topic,
        job.tail ? { from: "newest", ...query } : query,
        Boolean(query.search) && !job.tail,
      );
      report();
      await read(job, report);
    });
    return () => {
      job.stopped = true;
    };
  }, [query, round]);

  const job = current.current;
  const { scan, running } = job;
  const goesBack = scan?.from === "newest" && !job.tail;
  const records = goesBack ? job.records.slice(0, job.shown) : job.records;
  const { done, total } = scan ? progress(scan) : { done: 0n, total: 0n };
  const reload = () => setRound(round + 1);
  const press = (text, onClick) => button({ type: "button", onClick }, text);
  const stop = () => {
    job.stopped = true;
  };
  const older = () => {
    job.shown += PAGE_RECORDS;
    if (unread(scan).length === 0) {
      goBack(scan);
    }
    run(job, (report) => read(job, report));
  };
  const status =
    job.activity ??
    (running && scan && job.tail
      ? "Live: the newest 100"
      : query.search
        ? `${plural(records.length, "record")} found in ${count(done)} of ${plural(total, "offset")}`
        : running
          ? "Reading…"
          : plural(records.length, "record"));
  const goOn =
    !running &&
    scan &&
    records.length < MAX_SHOWN &&
    (done < total || job.tail
      ? press("Go on", () => run(job, (report) => read(job, report)))
      : goesBack &&
        (job.records.length > job.shown || withOlder(scan).length > 0) &&
        press("Older", older));
  // A click anywhere in a row opens its record, unless it ends a selection of text.
  const onClick = (event) =>
    getSelection()?.isCollapsed &&
    setOpened(records[event.target.closest("tbody tr")?.sectionRowIndex]);
  return [
    h(Controls, { key: JSON.stringify(query), topic, query }),
    bar(
      span({ class: "status", role: "status" }, status),
      running &&
        query.search &&
        !job.tail &&
        tags.progress({ max: Number(total) || 1, value: Number(done), "aria-label": "Searched" }),
      running && press("Stop", stop),
      goOn,
      !running && press("Refresh", reload),
      span({ class: "gap" }),
      produce(topic, reload),
      importFile(topic, reload),
      !running && press("Export", () => run(job, (report) => exportAll(topic, query, job, report))),
    ),
    job.error && notice("bad", job.error),
    scan?.unknown.length > 0 &&
      notice(
        "unknown",
        `These partitions did not answer, and are left out: ${scan.unknown.slice(0, 50).join(", ")}${scan.unknown.length > 50 ? " and more" : ""}.`,
      ),
    scan?.omitted > 0 &&
      notice(
        "unknown",
        `This leaves out ${plural(scan.omitted, "partition")}. Choose one to see it, or search them all.`,
      ),
    div(
      { class: "records", onClick },
      grid(
        ["#Partition", "#Offset", "Time", "Key", "Value"],
        records.map((record) => {
          record.row ??= [time(record.timestamp), brief(record.key), brief(record.value)];
          return [
            record.partition,
            button(
              { type: "button", class: "link", onClick: () => setOpened(record) },
              record.offset,
            ),
            ...record.row,
          ];
        }),
        running
          ? "Nothing yet."
          : job.error || !scan
            ? ""
            : query.search
              ? "No record matches."
              : "There is no record here.",
      ),
    ),
    records.length >= PAGE_RECORDS && bar(goOn),
    opened && h(Record, { topic: topic.name, record: opened, onClose: () => setOpened(undefined) }),
  ];
}
