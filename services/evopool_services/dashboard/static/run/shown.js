// What a run's page shows. Every part is drawn from it, and every action takes from it.

import { fromAddress, keepInAddress } from "../address.js";
import { get } from "../api.js";

export class Shown extends EventTarget {
  /** The store's view of one moment: its HTML, and the file that has just these formulas. */
  view;
  #id;
  #signal;
  #output;
  #sizes; // one for each target, where 0 follows the run's own choice
  #loading = Promise.resolve();
  #isPicking = false;

  constructor(id, signal) {
    super();
    const kept = fromAddress();
    const count = (text) => (/^\d{1,6}$/.test(text) ? Number(text) : 0);
    [this.#id, this.#signal, this.#output] = [id, signal, count(kept.get("output"))];
    this.#sizes = (kept.get("size") ?? "").split(",", 100).map(count);
  }

  /** Ask for the latest view. Answers are taken in the order of asking. */
  refresh() {
    const load = async () => {
      const query = this.#query();
      const view = await get(`runs/${this.#id}/view`, query);
      if (this.#signal.aborted || String(query) !== String(this.#query())) return;
      [this.view, this.#isPicking] = [view, false];
      this.dispatchEvent(new Event("change"));
    };
    return (this.#loading = this.#loading.then(load, load));
  }

  pickSize(size) {
    this.#sizes[this.view.output] = this.view.sizes[size].includes("chosen") ? 0 : size;
    return this.#pick();
  }

  pickTarget(output) {
    this.#output = output;
    return this.#pick();
  }

  /** The view to take something from. A pick that is still on its way comes first. */
  async current() {
    if (this.#isPicking) await this.refresh();
    return this.view;
  }

  #pick() {
    this.#sizes = Array.from(this.#sizes, (size) => size ?? 0);
    keepInAddress({ output: this.#output, size: this.#sizes.some(Boolean) && this.#sizes.join() });
    this.#isPicking = true;
    return this.refresh();
  }

  #query() {
    return [["output", this.#output], ...this.#sizes.map((size) => ["size", size])];
  }
}
