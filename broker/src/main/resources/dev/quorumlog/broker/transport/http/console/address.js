// All that a view shows follows from its address, so the address can be sent to a colleague.
import { useEffect, useState } from "preact/hooks";

/** @param {string} page @param {string} [name] @param {Record<string, any>} [query] */
export function href(page, name = "", query = {}) {
  // A browser takes these two for steps in the path, however they are written.
  const dots = /^\.\.?$/.test(name);
  const given = Object.entries(dots ? { ...query, name } : query)
    .filter(([, value]) => value !== "" && value !== undefined && value !== false)
    .map(([key, value]) => [key, `${value}`]);
  const path = name && !dots ? `${page}/${encodeURIComponent(name)}` : page;
  return `/console/${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export function here() {
  const [, , page = "", encoded = ""] = location.pathname.split("/");
  const { name, ...query } = Object.fromEntries(new URLSearchParams(location.search));
  return { page, name: name ?? decodeURIComponent(encoded), query };
}

/** @param {string} address */
export function go(address, replace = false) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Changes some of this view's parameters. @param {Record<string, any>} changes */
export function refine(changes) {
  const { page, name, query } = here();
  go(href(page, name, { ...query, ...changes }), true);
}

export function useAddress() {
  const [address, setAddress] = useState(here);
  useEffect(() => {
    const update = () => setAddress(here());
    const follow = (event) => {
      const target = event.target.closest("a")?.getAttribute("href");
      if (target?.startsWith("/console/") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
        event.preventDefault();
        go(target);
      }
    };
    addEventListener("popstate", update);
    addEventListener("click", follow);
    return () => {
      removeEventListener("popstate", update);
      removeEventListener("click", follow);
    };
  }, []);
  return address;
}
