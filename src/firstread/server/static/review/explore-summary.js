// Renders the counts, the chart by month and the precision of the random sample.

import { $, createElement, formatCount, formatPercent, setChildren } from "./dom.js";
import { getListName, getParameter, navigate, state } from "./explore-query.js";

// A longer run of months without records, as after a mistyped year, is drawn as one gap.
const MAX_EMPTY_MONTHS = 24;
const TICK_SPACING_PIXELS = 90;
const MONTH_FORMAT = new Intl.DateTimeFormat("en", { month: "short", year: "numeric", timeZone: "UTC" });

const getUnit = () => (getParameter("count") === "patient" ? "patient" : "report");
export const formatQuantity = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
export const isScanning = () => state.results.scanned_count < state.results.record_count;

// A page or another list leaves the chart as it is, and drawing it forces a layout.
let renderedChart = null;

export function renderSummary() {
  renderCounts();
  const chartKey = JSON.stringify([state.results.months, getUnit(), ["since", "until"].map(getParameter), innerWidth]);
  if (chartKey !== renderedChart) renderChart();
  renderedChart = chartKey;
  renderPrecision();
  renderProgress(state.results);
}

export function renderProgress({ scanned_count, record_count }) {
  Object.assign($("progress"), { max: record_count || 1, value: scanned_count, hidden: !isScanning() });
}

function renderCounts() {
  const { counts } = state.results;
  const [matchCount, searchedCount] =
    getUnit() === "patient" ? [counts.matching_patients, counts.searched_patients] : [counts.matches, counts.searched];
  $("match-count").textContent = formatCount(matchCount);
  const share = searchedCount ? ` (${formatPercent(matchCount / searchedCount)})` : "";
  const total = formatQuantity(searchedCount, getUnit());
  const otherDoubtfulCount = counts.doubtful - counts.doubtful_matches;
  const remarks = [
    counts.doubtful_matches && `${formatCount(counts.doubtful_matches)} doubtful`,
    otherDoubtfulCount && `${formatCount(otherDoubtfulCount)} more may match`,
    counts.rejected && `${formatCount(counts.rejected)} rejected`,
    counts.unsearched && `${formatCount(counts.unsearched)} not searched`,
  ].filter(Boolean);
  setChildren(
    $("count-note"),
    isScanning() ? `of ${total} so far${share}. Searching…` : `of ${total}${share}`,
    createElement("br"),
    // These count reports in either unit.
    getUnit() === "patient" && remarks.length > 0 && "Reports: ",
    remarks.map((remark, index) => [index > 0 && " · ", createElement("span.remark", {}, remark)]),
  );
  $("units").hidden = !state.run.fields.includes("patient");
  for (const button of $("units").children) button.ariaPressed = (button.dataset.unit || "report") === getUnit();
}

// Returns a {month, count} for each month from the first to the last, and null for a long gap.
function listMonths(counts) {
  const toIndex = (month) => 12 * Number(month.slice(0, 4)) + Number(month.slice(5)) - 1;
  const toMonth = (index) => `${Math.floor(index / 12)}`.padStart(4, 0) + "-" + `${(index % 12) + 1}`.padStart(2, 0);
  const indices = Object.keys(counts).filter(Boolean).map(toIndex);
  return indices.flatMap((index, number) => {
    const length = (indices[number + 1] ?? index + 1) - index;
    const isGap = length > MAX_EMPTY_MONTHS;
    const months = Array.from({ length: isGap ? 1 : length }, (_, offset) => toMonth(index + offset));
    return [...months.map((month) => ({ month, count: counts[month] ?? 0 })), ...(isGap ? [null] : [])];
  });
}

function renderChart() {
  const months = listMonths(state.results.months);
  const maxCount = Math.max(0, ...months.map((entry) => entry?.count ?? 0));
  $("bars").parentElement.classList.toggle("undated", !months.length);
  const undatedCount = state.results.months[""];
  const note = [`Peak: ${formatQuantity(maxCount, getUnit())}`, undatedCount && `${formatCount(undatedCount)} without a date`];
  $("chart-note").textContent = $("chart-note").dataset.summary = months.length
    ? note.filter(Boolean).join(" · ")
    : "No record has a date";
  const monthsPerTick = (TICK_SPACING_PIXELS * months.length) / $("bars").clientWidth;
  const tickStep = [1, 3, 6, 12].find((step) => step >= monthsPerTick) ?? 12 * Math.ceil(monthsPerTick / 12);
  const focusedMonth = document.activeElement.dataset.month;
  const hasTick = (index) => index % tickStep === 0 && (!index || index + monthsPerTick * 0.6 < months.length);
  setChildren(
    $("bars"),
    months.map((entry, index) => (entry ? createMonthBar(entry, maxCount, hasTick(index)) : createElement("span.gap"))),
  );
  // The chart is one tab stop, and the arrow keys move within it.
  const focused = $("bars").querySelector(`[data-month="${focusedMonth}"]`);
  (focused ?? $("bars").firstElementChild)?.setAttribute("tabindex", 0);
  focused?.focus();
}

function createMonthBar({ month, count }, maxCount, hasTick) {
  const lastDay = new Date(`${month}-01`);
  lastDay.setUTCMonth(lastDay.getUTCMonth() + 1, 0);
  const period = { since: `${month}-01`, until: lastDay.toISOString().slice(0, 10) };
  const [since, until] = ["since", "until"].map(getParameter);
  const isOutside = (since && period.until < since) || (until && period.since > until);
  const isOnlyMonth = since === period.since && until === period.until;
  const name = MONTH_FORMAT.format(lastDay);
  const label = `${name}: ${formatQuantity(count, getUnit())}`;
  const showLabel = () => ($("chart-note").textContent = label);
  const hideLabel = () => ($("chart-note").textContent = $("chart-note").dataset.summary);
  const column = createElement("span.column");
  column.style.height = count ? `max(2px, ${(100 * count) / maxCount}%)` : 0;
  return createElement(
    isOutside ? "button.outside" : "button",
    {
      "aria-label": label,
      "data-month": month,
      tabindex: -1,
      click: () => navigate(isOnlyMonth ? { since: "", until: "" } : period),
      keydown: moveChartFocus,
      focus: showLabel,
      blur: hideLabel,
      mouseenter: showLabel,
      mouseleave: hideLabel,
    },
    column,
    hasTick && createElement("span.tick", { "aria-hidden": "true" }, name),
  );
}

function moveChartFocus(event) {
  const offset = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!offset || event.altKey) return;
  event.preventDefault();
  const buttons = [...$("bars").querySelectorAll("button")];
  buttons[buttons.indexOf(event.target) + offset]?.focus();
}

function renderPrecision() {
  const { population_count, confirmed_count, decided_count, undecided_count, interval } = state.results.precision;
  const undecided = undecided_count ? ` ${formatCount(undecided_count)} undecided, and left out.` : "";
  if (!interval) {
    const canStart = population_count > 0 && getListName() !== "sample";
    const click = () => navigate({ list: "sample" });
    setChildren(
      $("precision"),
      canStart ? createElement("button", { click }, "Check a random sample") : createElement("span.muted", {}, "Not measured yet"),
    );
    $("precision-note").textContent = `Verdicts on hand-picked matches do not count.${undecided}`;
    return;
  }
  const precision = confirmed_count / decided_count;
  const [range, point] = [createElement("span"), createElement("span")];
  Object.assign(range.style, { left: `${100 * interval[0]}%`, right: `${100 - 100 * interval[1]}%` });
  point.style.left = `${100 * precision}%`;
  setChildren(
    $("precision"),
    createElement("span.figure", {}, formatPercent(precision)),
    createElement("span.interval", { "aria-hidden": "true" }, range, point),
  );
  const bounds = `${Math.floor(100 * interval[0])}% to ${Math.min(100, Math.ceil(100 * interval[1]))}%`;
  setChildren(
    $("precision-note"),
    `95% interval: ${bounds}`,
    createElement("br"),
    `${formatCount(confirmed_count)} of ${formatCount(decided_count)} confirmed.${undecided}`,
  );
}
