// The chart of the best so far against evaluations.

import { axisFor, colour } from "../charts.js";
import { figure } from "../format.js";

export function bestFigure(history, title) {
  const points = history.filter((point) => point.best_error !== null);
  const x = points.map((point) => point.evaluations);
  const y = points.map((point) => point.best_error);
  const line = {
    x,
    y,
    mode: "lines",
    line: { shape: "hv", color: colour("accent"), width: 2 },
    text: y.map((value) => figure(value, 6)),
    hovertemplate: "%{text} after %{x:,} evaluations<extra></extra>",
  };
  const latest = {
    x: x.slice(-1),
    y: y.slice(-1),
    mode: "markers",
    marker: { color: colour("accent"), size: 8 },
    hoverinfo: "skip",
  };
  const traces = points.length ? [line, latest] : [];
  return { traces, x: axisFor("evaluations", x), y: axisFor(title, y), hovermode: "x" };
}
