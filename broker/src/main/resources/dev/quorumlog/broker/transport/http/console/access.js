// Users, rights and quotas.
import { h } from "preact";
import { action } from "./action.js";
import { call, requireAll, useLoaded } from "./api.js";
import { plural, size, time } from "./format.js";
import { Rules, Why } from "./rules.js";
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
} from "./ui.js";

const SOURCES = { NONE: "none", CLUSTER: "stored", NODE: "in the node's settings" };
const RATES = { producer_byte_rate: "Writes", consumer_byte_rate: "Reads" };
const DEFAULT = "<default>";

const password = () =>
  field("Password", {
    name: "password",
    type: "password",
    required: true,
    autocomplete: "new-password",
  });

const addUser = (done) =>
  action({
    title: "Add a user",
    fields: () => [field("Name", { name: "name", required: true }), password()],
    run: async (values) => {
      await call("CreateUser", { name: values.name.trim(), password: values.password });
    },
    done,
  });

const changePassword = ({ name }, done) =>
  action({
    title: `New password for ${name}`,
    text: "New password",
    fields: () => [
      password(),
      choice("The old one works", { name: "keepOldMs" }, [
        [0, "no longer"],
        [3600000, "for an hour"],
        [86400000, "for a day"],
        [604800000, "for a week"],
      ]),
    ],
    run: async (values) => {
      await call("CreateUser", { name, replace: true, ...values });
    },
    done,
  });

const deleteUser = ({ name, grants, rules }, done) =>
  action({
    title: `Delete ${name}`,
    text: "Delete",
    confirm: name,
    fields: () =>
      notice(
        "bad",
        `This deletes the user with its ${plural(grants.length + rules.length, "right")}. Its open connections stop working.`,
      ),
    run: async () => {
      await call("DeleteUser", { name });
    },
    done,
  });

function Users({ query }) {
  const loaded = useLoaded(() => call("ListUsers"), []);
  return [
    bar(addUser(loaded.reload)),
    show(loaded, ({ users, possiblyStale }) => {
      const page = paged(users, query);
      const rows = page.rows.map((user) => [
        user.name,
        SOURCES[user.source] +
          (user.oldPasswordUntilMs > 0
            ? `; the old one works until ${time(user.oldPasswordUntilMs)}`
            : ""),
        user.superUser
          ? badge("warn", "super user")
          : link(
              "access",
              "",
              { tab: "rights", filter: `User:${user.name} ` },
              plural(user.grants.length + user.rules.length, "right"),
            ),
        user.source !== "NODE" &&
          bar(changePassword(user, loaded.reload), deleteUser(user, loaded.reload)),
      ]);
      return [
        stale(possiblyStale),
        grid(["User", "Password", "Rights", ""], rows, "There is no user."),
        pager(page),
      ];
    }),
  ];
}

async function alterQuota(change) {
  requireAll((await call("AlterQuotas", { changes: [change] })).results);
}

const setQuota = (done) =>
  action({
    title: "Set a quota",
    fields: () => [
      bar(field("User", { name: "user" }), field("Client id", { name: "clientId" })),
      tags.small(
        {},
        `Give either or both. ${DEFAULT} stands for all that have no quota of their own.`,
      ),
      Object.entries(RATES).map(([name, text]) =>
        field(`${text}, in bytes a second on each broker`, { name, type: "number", min: 1 }),
      ),
    ],
    run: (values) => {
      const named = (text) => (text === DEFAULT ? "" : text || undefined);
      const set = Object.fromEntries(
        Object.keys(RATES).flatMap((name) => (values[name] ? [[name, Number(values[name])]] : [])),
      );
      return alterQuota({
        entity: { user: named(values.user), clientId: named(values.clientId) },
        set,
      });
    },
    done,
  });

function Quotas({ query }) {
  const loaded = useLoaded(() => call("DescribeQuotas"), []);
  const named = (name) => (name === "" ? DEFAULT : name);
  const row = ({ entity, limits }) => {
    const names = [entity.user, entity.clientId, entity.address].map(named);
    return [
      ...names,
      ...Object.keys(RATES).map((name) => limits[name] && `${size(limits[name])}/s`),
      limits.connection_creation_rate,
      action({
        title: `Remove the quota of ${names.filter(Boolean).join(" and ")}`,
        text: "Remove",
        run: () => alterQuota({ entity, unset: Object.keys(limits) }),
        done: loaded.reload,
      }),
    ];
  };
  return [
    bar(setQuota(loaded.reload)),
    show(loaded, ({ quotas }) => {
      const page = paged(quotas, query);
      return [
        grid(
          ["User", "Client id", "Address", "#Writes", "#Reads", "#Connections a second", ""],
          page.rows.map(row),
          "No quota is set.",
        ),
        pager(page),
      ];
    }),
  ];
}

export const Access = ({ query }) => [
  tabs("access", "", query.tab, ["Users", "Rights", "Quotas", "Why"]),
  h({ rights: Rules, quotas: Quotas, why: Why }[query.tab] ?? Users, { query }),
];
