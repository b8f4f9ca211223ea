// The list of runs, the newest first.

import { fromAddress, keepInAddress } from "../address.js";
import { get } from "../api.js";
import { banner, el, emptyState, patch, table } from "../dom.js";
import { counted, moment } from "../format.js";
import { poll } from "../poll.js";
import {
  bestOf,
  budgetBar,
  isMinimising,
  noticeOf,
  stateBadge,
  stateOf,
  titleOf,
} from "../status.js";

const PAGE = 25;
const LONGEST_LIST = 1000; // that the API gives at once
const REFRESH_MS = 2000;
const SEARCH_REFRESH_MS = 15_000; // a search reads every run

const COLUMNS = [
  ["Run", describe],
  ["State", stateBadge],
  [
    "Budget",
    (run) => [budgetBar(run), detail(counted(run.evaluations, "evaluation"))],
    ".optional",
  ],
  ["Best", (run) => [bestOf(run).value, detail(bestOf(run).label)], ".number"],
  ["Started", (run) => moment(run.created), ".number.optional"],
];

export function runsView(signal) {
  const [problem, list] = [banner(), el("section.card.flush")];
  const kept = fromAddress();
  const search = el("input", {
    type: "search",
    value: kept.get("find") ?? "",
    placeholder: "Find a run",
    ariaLabel: "Find a run",
  });
  const [newer, older] = ["Newer", "Older"].map((text) => el("button", text));
  const pager = el("div.row.pager", { hidden: true }, newer, older);
  let offset = /^[1-9]\d{0,5}$/.test(kept.get("page")) ? PAGE * (kept.get("page") - 1) : 0;
  let everything = { runs: [], at: -Infinity };

  async function matching(text) {
    if (performance.now() > everything.at + SEARCH_REFRESH_MS) {
      everything = { runs: await allRuns(), at: performance.now() };
    }
    const words = (run) => [run.name, run.target, run.objective, run.id, stateOf(run)].join(" ");
    const found = everything.runs.filter((run) => words(run).toLowerCase().includes(text));
    return found.slice(offset, offset + PAGE + 1);
  }

  const refresh = poll(signal, problem, async () => {
    const text = search.value.trim().toLowerCase();
    const runs = await (text ? matching(text) : get("runs", { offset, limit: PAGE + 1 }));
    const nothing = text || offset ? emptyState("No run matches") : noRunsYet();
    patch(list, runs.length ? table(runs.slice(0, PAGE), COLUMNS) : nothing);
    [newer.disabled, older.disabled] = [offset === 0, runs.length <= PAGE];
    pager.hidden = newer.disabled && older.disabled;
    return REFRESH_MS;
  });
  const goTo = (wanted) => {
    offset = Math.max(wanted, 0);
    keepInAddress({ find: search.value, page: offset && offset / PAGE + 1 });
    refresh();
  };
  search.oninput = () => goTo(0);
  newer.onclick = () => goTo(offset - PAGE);
  older.onclick = () => goTo(offset + PAGE);

  const tools = el("div.row", search, el("a.button.primary", { href: "#/new" }, "New run"));
  return el("div.stack.runs", el("div.heading", el("h1", "Runs"), tools), problem, list, pager);
}

async function allRuns() {
  const runs = [];
  while (true) {
    const more = await get("runs", { offset: runs.length, limit: LONGEST_LIST });
    runs.push(...more);
    if (more.length < LONGEST_LIST) return runs;
  }
}

function describe(run) {
  const subject = isMinimising(run) ? `Minimises ${run.objective}` : `Predicts ${run.target}`;
  const kind = isMinimising(run) ? "Minimising" : "Formulas";
  const about = detail(run.name ? subject : `${kind} · ${run.id}`);
  const remark = run.notice ? el("small.notice", noticeOf(run)) : about;
  return [el("a", { href: `#/runs/${run.id}` }, titleOf(run)), remark];
}

function detail(text) {
  return el("small.muted", text);
}

function noRunsYet() {
  return emptyState(
    "No runs yet",
    el("p", "Upload a table, pick the column to predict, and watch the formulas improve."),
    el("a.button", { href: "#/new" }, "Upload a table"),
  );
}
