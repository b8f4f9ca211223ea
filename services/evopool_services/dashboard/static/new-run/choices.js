// What the user has said of each column. It outlasts a new reading of the file.

export class Choices {
  classify = false;
  /** By name: `{role, direction, unit}`. What is not said follows from the store's preview. */
  #said = new Map();
  #columns = [];
  /** Those that the store would leave out unless it is told to keep them. */
  #leftOut = new Set();

  /** `asked` has the options that this preview answers. */
  take(columns, asked) {
    const before = new Map(this.#columns.map(({ name, role }) => [name, role]));
    // A table that cannot be used has no roles, so the last known ones stand in.
    this.#columns = columns.map((one) => ({ ...one, role: one.role ?? before.get(one.name) }));
    for (const { name, role } of columns) {
      const wasOffered = !asked.columns && !asked.drop.includes(name) && name !== asked.group;
      if (!role || !wasOffered) continue;
      this.#leftOut[["unused", "group"].includes(role) ? "add" : "delete"](name);
    }
  }

  get columns() {
    return this.#columns;
  }

  said(name) {
    return this.#said.get(name) ?? {};
  }

  say(name, what) {
    if (["group", "weights"].includes(what.role)) this.#withdraw(what.role);
    // Until now the target was the last column, which must not move when another is chosen or left.
    if (what.role && !this.#named("target").length) {
      for (const target of this.targets()) this.#said.set(target, this.#with(target, "target"));
    }
    this.#said.set(name, { ...this.said(name), ...what });
  }

  predictOnly(name) {
    this.#withdraw("target");
    this.#said.set(name, this.#with(name, "target"));
  }

  roleOf({ name, role, kind }) {
    const said = this.said(name).role;
    if (said) return said;
    if (this.targets().includes(name)) return "target";
    // Any other role in the preview may be one that the user has just taken back.
    if (["unused", "group"].includes(role) && this.#leftOut.has(name)) return role;
    return kind === "text" ? "label" : "input";
  }

  /** It is empty if the chosen target is not in this sheet: no other stands in for it. */
  targets() {
    return this.#hasRoles() ? this.#named("target") : this.#columns.slice(-1).map(({ name }) => name);
  }

  /** The options that decide which columns are read. */
  tableOptions() {
    const targets = this.#named("target");
    const wanted = [...this.#named("input"), ...this.#named("label")];
    const insists = wanted.some((name) => this.#leftOut.has(name));
    return {
      target: targets.length > 1 ? targets : targets[0],
      classify: this.classify,
      drop: this.#named("unused"),
      categorical: this.#named("label"),
      columns: insists ? this.#inRoles("input", "label") : undefined,
      group: this.#named("group")[0],
      weights: this.#named("weights")[0],
    };
  }

  searchOptions() {
    const inputs = this.#inRoles("input");
    const going = (direction) => inputs.filter((name) => this.said(name).direction === direction);
    const units = this.#inRoles("input", "target").map((name) => [name, this.said(name).unit]);
    return {
      increasing: going("increasing"),
      decreasing: going("decreasing"),
      units: Object.fromEntries(units.filter(([, unit]) => unit)),
    };
  }

  #hasRoles() {
    return [...this.#said.values()].some(({ role }) => role);
  }

  #named(role) {
    return this.#columns.map(({ name }) => name).filter((name) => this.said(name).role === role);
  }

  #inRoles(...roles) {
    return this.#columns.filter((one) => roles.includes(this.roleOf(one))).map(({ name }) => name);
  }

  #withdraw(role) {
    for (const [name, said] of this.#said) {
      if (said.role === role) this.#said.set(name, this.#with(name, undefined));
    }
  }

  #with(name, role) {
    return { ...this.said(name), role };
  }
}
