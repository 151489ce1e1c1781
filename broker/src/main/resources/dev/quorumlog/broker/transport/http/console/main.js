// The frame of the console, and which page an address opens.
import { h, render } from "preact";
import { useEffect } from "preact/hooks";
import { Access } from "./access.js";
import { href, useAddress } from "./address.js";
import { useLoaded, view } from "./api.js";
import { Brokers } from "./brokers.js";
import { Durability } from "./durability.js";
import { Group } from "./group.js";
import { Groups } from "./groups.js";
import { Overview } from "./overview.js";
import { Partition } from "./partition.js";
import { Topic } from "./topic.js";
import { Topics } from "./topics.js";
import { badge, empty, Session, tags } from "./ui.js";

const { a, h1, header, img, main, nav, span } = tags;

/** @type {Record<string, {title: string, list: any, one?: any}>} */
const PAGES = {
  "": { title: "Overview", list: Overview },
  topics: { title: "Topics", list: Topics, one: Topic },
  groups: { title: "Groups", list: Groups, one: Group },
  brokers: { title: "Brokers", list: Brokers },
  durability: { title: "Durability", list: Durability, one: Partition },
  access: { title: "Access", list: Access },
};

function App() {
  const { page, name, query } = useAddress();
  const session = useLoaded(() => view("session"), []).data;
  const found = Object.hasOwn(PAGES, page) ? PAGES[page] : undefined;
  const body = name ? found?.one : found?.list;
  const title = name || (found?.title ?? "Not found");
  useEffect(() => {
    document.title = `${title} · quorumlog`;
    document.querySelector("main")?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page, name]);
  const links = Object.entries(PAGES).map(([key, each]) =>
    a({ href: href(key), "aria-current": key === page ? "page" : undefined }, each.title),
  );
  const user = session?.user === "ANONYMOUS" ? "" : `${session?.user} on `;
  return h(
    Session.Provider,
    { value: session ?? { user: "", broker: 0, readOnly: true } },
    header(
      {},
      a(
        { class: "brand", href: href("") },
        img({ src: "/console/files/icon.svg", alt: "" }),
        "quorumlog",
      ),
      nav({ "aria-label": "Pages" }, links),
      span(
        { class: "who" },
        session?.readOnly && badge("unknown", "read-only"),
        session && ` ${user}broker ${session.broker}`,
      ),
    ),
    main(
      { tabIndex: -1 },
      h1({}, title),
      body ? h(body, { key: `${page}/${name}`, name, query }) : empty("There is no such page."),
    ),
  );
}

render(h(App, null), /** @type {HTMLElement} */ (document.getElementById("app")));
