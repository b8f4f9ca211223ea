// Building the page. Strings become text nodes, so users' text stays text.

/** `el("a.button", {href}, "Open")`. Properties are optional; children may be nested or absent. */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (rest[0]?.constructor === Object) Object.assign(element, rest.shift());
  element.append(...present(rest));
  return element;
}

/** Make `parent` show `children`, changing only what differs: focus and selected text survive. */
export function patch(parent, ...children) {
  const wanted = present(children).map((one) => (one instanceof Node ? one : new Text(one)));
  wanted.forEach((next, place) => {
    const current = parent.childNodes[place];
    if (!current) parent.append(next);
    else if (current.isEqualNode(next)) return;
    else if (current.cloneNode().isEqualNode(next.cloneNode())) patch(current, ...next.childNodes);
    else current.replaceWith(next);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

/** Each column is `[heading, (row) => content, classes]`. */
export function table(rows, columns) {
  const heads = columns.map(([heading, , classes = ""]) => el(`th${classes}`, heading));
  const cells = (row) => columns.map(([, cell, classes = ""]) => el(`td${classes}`, cell(row)));
  return el(
    "table",
    el("thead", el("tr", heads)),
    el(
      "tbody",
      rows.map((row) => el("tr", cells(row))),
    ),
  );
}

export function field(label, control, hint) {
  return el("label.field", el("span", label), control, hint && el("small.muted", hint));
}

export function select(properties, options) {
  return el(
    "select",
    properties,
    options.map(([value, text]) => new Option(text, value)),
  );
}

export function card(title, caption, ...content) {
  return el("section.card", el("h2", title), caption && el("p.caption", caption), content);
}

export function emptyState(title, ...content) {
  return el("div.empty", el("h2", title), content);
}

/** A place for one message. It takes no room while empty, and screen readers speak it. */
export function banner(kind = "problem") {
  return el(`div.banner.${kind}`, { role: kind === "problem" ? "alert" : "status" });
}

/** Make an event handler that does `job`, by default once at a time, and shows its failure. */
export function attempt(problem, job, { isExclusive = true } = {}) {
  return async (event) => {
    event.preventDefault();
    const source = event.currentTarget;
    if (source.ariaBusy && isExclusive) return;
    source.ariaBusy = "true";
    patch(problem);
    try {
      await job(event);
    } catch (error) {
      patch(problem, error.message);
      problem.scrollIntoView({ block: "nearest" });
      problem.classList.toggle("unanswered", error.status === 0 || error.status === 503);
    } finally {
      source.ariaBusy = null;
    }
  };
}

function present(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}
