// Every partition, with those at risk first.
import { useLoaded, view } from "./api.js";
import { badge, bar, filter, grid, health, link, pager, show, stale, tags } from "./ui.js";

const copies = (row) =>
  tags.span(
    { class: "copies" },
    row.replicas.map((id) => {
      const isInSync = row.isr.includes(id);
      return badge(
        isInSync ? "good" : "warn",
        `${id}${id === row.leader ? " leads" : isInSync ? "" : " not in sync"}`,
      );
    }),
  );

export function Durability({ query }) {
  const loaded = useLoaded(() => view("partitions", query), [query]);
  return [
    bar(filter("Find a topic", query)),
    show(loaded, ({ page, possiblyStale }) => [
      stale(possiblyStale),
      grid(
        ["Partition", "State", "Copies, by broker", "#Minimum"],
        page.rows.map((row) => [
          link(
            "durability",
            row.topic,
            { partition: row.partition },
            `${row.topic}/${row.partition}`,
          ),
          health(row.state),
          copies(row),
          row.minimum,
        ]),
        query.filter ? "No topic has such a name." : "There is no partition yet.",
      ),
      pager(page),
    ]),
  ];
}
