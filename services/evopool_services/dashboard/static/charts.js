// Charts, by Plotly. It reads labels as markup, so no figure is given a word that a user wrote.

import { el } from "./dom.js";

const CONFIG = { displayModeBar: false, showTips: false, scrollZoom: false };
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
let loading;

/** Plotly has nearly 5 MB, so only the views that lead to a chart ask for it. */
export function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    const onerror = () => {
      loading = undefined;
      reject(new Error("The charts could not be loaded. If this lasts, reload the page."));
    };
    const src = new URL("plotly.js", import.meta.url);
    document.head.append(el("script", { src, onload: resolve, onerror }));
  });
  return loading;
}

/** A browser takes a second to compile it for the first time, which is best spent before a click. */
export function preloadPlotly() {
  loadPlotly().catch(() => {}); // drawing tries again, and reports a failure
}

export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** An axis that is logarithmic if its values span more than `ratio`, and are all positive. */
export function axisFor(title, values, ratio = 20) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const isWide = least > 0 && most > ratio * least;
  const ticks = isWide && most < 1e5 * least ? { dtick: most > 100 * least ? 1 : "D2" } : {};
  return { title, type: isWide ? "log" : "linear", minorloglabels: "complete", ...ticks };
}

export class Chart {
  #figure;
  #drawn;
  #signal;
  #events;

  /** `events` maps Plotly's event names to handlers. */
  constructor(signal, label, events = {}) {
    this.element = el("div.chart", { role: "img", ariaLabel: label });
    this.#signal = signal;
    this.#events = events;
    const resizing = new ResizeObserver(() => this.#render());
    resizing.observe(this.element);
    darkScheme.addEventListener("change", () => this.#render(), { signal });
    signal.addEventListener("abort", () => {
      resizing.disconnect();
      if (this.#drawn) Plotly.purge(this.element);
    });
  }

  /** `figure` gives `{traces, x, y, ...layout}`. It is called anew when the colours change. */
  async draw(figure) {
    this.#figure = figure;
    await loadPlotly();
    await this.#render();
  }

  async #render() {
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!this.#figure || !window.Plotly || !width || this.#signal.aborted) return;
    const { traces, ...rest } = this.#figure();
    if (!traces.length) return;
    const layout = styled({ width, height, ...rest });
    const [before, now] = [this.#drawn, JSON.stringify([traces, layout])];
    if (before === now) return;
    this.#drawn = now;
    await Plotly.react(this.element, traces, layout, CONFIG);
    if (!before) for (const event of Object.entries(this.#events)) this.element.on?.(...event);
  }
}

function styled({ x, y, ...layout }) {
  const axis = ({ title, ...rest }) => ({
    title: { text: title, standoff: 8 },
    gridcolor: colour("grid"),
    zeroline: false,
    fixedrange: true, // so that a finger on a chart scrolls the page
    ...rest,
  });
  return {
    xaxis: axis({ exponentformat: "B", ...x }),
    yaxis: axis({ exponentformat: "e", ...y }),
    margin: { l: 60, r: 12, t: 8, b: 44 },
    font: { family: colour("font"), size: 12, color: colour("muted") },
    hoverlabel: {
      bgcolor: colour("card"),
      bordercolor: colour("line"),
      font: { color: colour("ink") },
    },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    ...layout,
  };
}
