// A flow's graph as a drawing.

import { h } from "./elements.js";

/** Each node lies one row below the lowest that leads to it, leaving out the edges that close a cycle. */
function rowsOf(edges) {
  const seen = new Set();
  const order = [];
  const visit = (name) => {
    if (seen.has(name)) return;
    seen.add(name);
    for (const [source, target] of edges.toReversed()) if (source === name) visit(target);
    order.unshift(name);
  };
  for (const name of ["__start__", ...edges.map(([source]) => source)]) visit(name);
  const level = new Map();
  const rows = [];
  for (const name of order) {
    const above = edges.filter(([source, target]) => target === name && level.has(source));
    level.set(name, Math.max(-1, ...above.map(([source]) => level.get(source))) + 1);
    (rows[level.get(name)] ??= []).push(name);
  }
  return rows;
}

/** `states` has that of each node which has run, by its name. */
export function graphView(edges, states) {
  const [rows, places, nodes, step, half] = [rowsOf(edges), new Map(), [], 60, 14];
  const shown = (name) => name.replace(/^__|__$/g, "");
  const slot = Math.max(...rows.flat().map((name) => shown(name).length)) * 7 + 36;
  const width = Math.max(...rows.map((row) => row.length)) * slot + 90;
  rows.forEach((row, level) =>
    row.forEach((name, index) => {
      const [x, y] = [width / 2 + (index - (row.length - 1) / 2) * slot, level * step + half + 2];
      const size = shown(name).length * 7 + 22;
      const box = { x: x - size / 2, y: y - half, width: size, height: 2 * half, rx: shown(name) === name ? 6 : half };
      places.set(name, { x, y, right: x + size / 2 });
      nodes.push(h("g", { "data-state": states.get(name) }, h("rect", box), h("text", { x, y: y + 4 }, shown(name))));
    }),
  );
  const lines = edges.flatMap(([source, target, label]) => {
    const [from, to] = [places.get(source), places.get(target)];
    const [middle, aside] = [(from.y + to.y) / 2, Math.max(from.right, to.right) + 45];
    const isNext = to.y - from.y === step; // Any other goes round the rows between.
    const d = isNext
      ? `M${from.x},${from.y + half} C${from.x},${middle} ${to.x},${middle - 8} ${to.x},${to.y - half}`
      : `M${from.right},${from.y + 5} C${aside},${from.y + 12} ${aside},${to.y - 12} ${to.right},${to.y - 5}`;
    const at = { class: "label", x: isNext ? (from.x + 2 * to.x) / 3 : aside - 12, y: middle + 3 };
    return [h("path", { d, "marker-end": "url(#arrow)" }), h("text", at, label)];
  });
  const tip = { id: "arrow", refX: 6, refY: 3, markerWidth: 7, markerHeight: 6, orient: "auto" };
  const height = (rows.length - 1) * step + 2 * half + 4;
  const told = [
    ...edges.map(([source, target]) => `${shown(source)} to ${shown(target)}`),
    ...[...states].map((pair) => pair.join(" is ")),
  ];
  const frame = {
    viewBox: `0 0 ${width} ${height}`,
    width,
    height,
    role: "img",
    "aria-label": `Graph: ${told.join(", ")}`,
  };
  return h("svg.graph", frame, h("marker", tip, h("path", { d: "M0,0 6,3 0,6z" })), lines, nodes);
}
