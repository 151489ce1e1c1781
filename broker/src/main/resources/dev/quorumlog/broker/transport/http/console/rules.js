// Rights: the rules, and why a user may or may not do something.
import { useState } from "preact/hooks";
import { action } from "./action.js";
import { refine } from "./address.js";
import { call, requireAll, useLoaded } from "./api.js";
import { fold, words } from "./format.js";
import {
  badge,
  bar,
  choice,
  field,
  grid,
  notice,
  paged,
  pager,
  show,
  stale,
  tags,
  tick,
  valuesOf,
} from "./ui.js";

const OPERATIONS = [
  "READ",
  "WRITE",
  "CREATE",
  "DELETE",
  "ALTER",
  "DESCRIBE",
  "DESCRIBE_CONFIGS",
  "ALTER_CONFIGS",
  "CLUSTER_ACTION",
  "IDEMPOTENT_WRITE",
];
const RESOURCES = ["TOPIC", "GROUP", "TRANSACTIONAL_ID", "CLUSTER"];
const HEADINGS = ["Who", "Effect", "Operation", "On", "From"];

/** @returns {[string, string][]} */
const options = (constants) => constants.map((each) => [each, words(each)]);

const cells = (rule) => [
  rule.principal,
  badge(rule.deny ? "bad" : "good", rule.deny ? "deny" : "allow"),
  words(rule.operation),
  rule.resource === "CLUSTER"
    ? "the cluster"
    : `${words(rule.resource)} ${rule.prefix ? "starting with " : ""}${rule.name}`,
  rule.host === "*" ? "anywhere" : rule.host,
];

const add = (done) =>
  action({
    title: "Add a rule",
    fields: (values) => [
      field("User", { name: "user", required: true }, "* for everybody."),
      bar(
        choice("Effect", { name: "effect" }, options(["ALLOW", "DENY"])),
        choice("Operation", { name: "operation" }, options([...OPERATIONS, "ALL"])),
        choice("On", { name: "resource" }, options(RESOURCES)),
      ),
      values.resource !== "CLUSTER" && [
        field("Name", { name: "name", required: true }, "* for all."),
        tick("Every name that starts so", { name: "prefix" }),
      ],
      field("From address", { name: "host", defaultValue: "*", required: true }),
    ],
    run: async ({ user, effect, operation, resource, name = "kafka-cluster", prefix, host }) => {
      const principal = `User:${user.trim().replace(/^User:/, "")}`;
      const rule = {
        principal,
        deny: effect === "DENY",
        operation,
        resource,
        name,
        prefix: Boolean(prefix),
        host: host.trim(),
      };
      requireAll((await call("CreateAcls", { rules: [rule] })).results);
    },
    done,
  });

const remove = ({ prefix, ...rule }, done) =>
  action({
    title: "Remove the rule",
    text: "Remove",
    // The plan is the rule that was shown, since the list may move under the open form.
    preview: async () => ({
      shown: grid(HEADINGS, [cells({ ...rule, prefix })]),
      plan: { ...rule, pattern: prefix ? "PREFIXED" : "LITERAL" },
    }),
    run: async (_, exact) => {
      await call("DeleteAcls", { filters: [exact] });
    },
    done,
  });

export function Rules({ query }) {
  const loaded = useLoaded(() => call("DescribeAcls"), []);
  const wanted = fold(query.filter ?? "");
  const onInput = (event) => refine({ filter: event.target.value, page: "" });
  return [
    bar(
      field("Find a user or a name", {
        type: "search",
        name: "filter",
        value: query.filter ?? "",
        onInput,
      }),
      add(loaded.reload),
    ),
    show(loaded, ({ rules, possiblyStale }) => {
      const page = paged(
        rules.filter((rule) => fold(`${rule.principal} ${rule.name}`).includes(wanted)),
        query,
      );
      return [
        stale(possiblyStale),
        grid(
          [...HEADINGS, ""],
          page.rows.map((rule) => [...cells(rule), remove(rule, loaded.reload)]),
          "No rule.",
        ),
        pager(page),
      ];
    }),
  ];
}

export function Why({ query }) {
  const { user, operation, resource, on, host } = query;
  const [kind, setKind] = useState(resource);
  const loaded = useLoaded(
    async () =>
      user ? call("ExplainAccess", { user, operation, resource, name: on, host }) : null,
    [query],
  );
  const onSubmit = (event) => {
    event.preventDefault();
    refine({ on: "", ...valuesOf(event.currentTarget) });
  };
  return [
    tags.form(
      { class: "bar", onSubmit },
      field("May this user", { name: "user", required: true, defaultValue: user }),
      choice("Do this", { name: "operation", initial: operation }, options(OPERATIONS)),
      choice(
        "On",
        { name: "resource", initial: resource, onChange: (event) => setKind(event.target.value) },
        options(RESOURCES),
      ),
      kind !== "CLUSTER" && field("Name", { name: "on", required: true, defaultValue: on }),
      field("From address", { name: "host", placeholder: "Any", defaultValue: host }),
      tags.button({ type: "submit", class: "solid" }, "Ask"),
    ),
    show(
      loaded,
      (answer) =>
        answer && [
          stale(answer.possiblyStale),
          notice(
            answer.allowed ? "good" : "warn",
            tags.strong({}, answer.allowed ? "Yes. " : "No. "),
            answer.reason,
          ),
          answer.rules.length > 0 && grid(HEADINGS, answer.rules.map(cells)),
        ],
    ),
  ];
}
