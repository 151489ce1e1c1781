// A line chart over time. What is not known is a gap.
import { useEffect, useRef, useState } from "preact/hooks";
import Plot from "uplot";
import { tags } from "./ui.js";

const { div, figcaption, figure, span } = tags;
const HEIGHT = 150;

/** @param {Plot} plot @param {number} series */
const alone = (plot, series) =>
  Array.from(plot.data[series]).flatMap((value, index, all) =>
    value !== null && (all[index - 1] ?? all[index + 1] ?? null) === null ? [index] : [],
  );

/** @param {{title: string, samples: any[], lines: Record<string, string>, format: (value: number) => string}} props */
export function Chart({ title, samples, lines, format }) {
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  const plot = useRef(/** @type {Plot | null} */ (null));
  const [pointedAt, point] = useState(/** @type {number | null} */ (null));
  const keys = Object.keys(lines);
  useEffect(() => {
    const element = /** @type {HTMLElement} */ (box.current);
    const color = (name) => () => getComputedStyle(element).getPropertyValue(name);
    const axis = {
      stroke: color("--soft"),
      grid: { stroke: color("--line"), width: 1 },
      ticks: { show: false },
    };
    const made = new Plot(
      {
        width: element.clientWidth,
        height: HEIGHT,
        legend: { show: false },
        cursor: { y: false, drag: { x: false } },
        hooks: { setCursor: [(self) => point(self.cursor.idx ?? null)] },
        scales: { y: { range: (_, __, max) => [0, Math.max(4, 1.1 * max)] } },
        axes: [
          {
            ...axis,
            size: 26,
            space: 80,
            values: (_, ticks) => ticks.map((at) => new Date(1000 * at).toLocaleTimeString("sv")),
          },
          { ...axis, size: 72, values: (_, ticks) => ticks.map(format) },
        ],
        series: [
          {},
          ...keys.map((_, index) => ({
            stroke: color(`--series-${index}`),
            width: 2,
            // A value between two gaps has no line to show it.
            points: { show: false, filter: alone },
          })),
        ],
      },
      [[]],
      element,
    );
    plot.current = made;
    const sizes = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: HEIGHT }),
    );
    sizes.observe(element);
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.onchange = () => made.redraw();
    return () => {
      scheme.onchange = null;
      sizes.disconnect();
      made.destroy();
    };
  }, []);
  useEffect(() => {
    const series = keys.map((key) => samples.map((sample) => sample[key]));
    plot.current?.setData([samples.map((sample) => sample.timeMs / 1000), ...series]);
  }, [samples]);
  const pointed = pointedAt === null ? undefined : samples[pointedAt];
  const now = keys.map((key, index) => {
    const value = (pointed ?? samples.at(-1))?.[key] ?? null;
    return span(
      { class: `series-${index}` },
      `${lines[key]} ${value === null ? "–" : format(value)}`,
    );
  });
  return figure(
    {},
    figcaption({}, title, pointed && `, at ${new Date(pointed.timeMs).toLocaleTimeString("sv")}`),
    div({ class: "now" }, now),
    div({ ref: box, class: "plot", "aria-hidden": true }),
  );
}
