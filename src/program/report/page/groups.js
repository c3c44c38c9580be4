// Runs that share the values of some hyperparameters, such as one setting's seeds.
import { allChosen } from "./address.js";
import { report } from "./data.js";

/** @typedef {import("./data.js").Run} Run */
/** @typedef {{name: string, runs: Run[]}} Group */

/** The hyperparameters that the reader groups by. */
export const groupKeys = () =>
  [...new Set(allChosen("group"))].flatMap((key) => report.differing_hparams.find(({ name }) => name === key) ?? []);

/** Those that are no seed, and don't tell all runs apart as a name or an id does. Empty if that leaves out none. */
export function settingKeys() {
  const isLabel = (/** @type {import("./data.js").Hparam} */ { values }) =>
    new Set(values.map((cell) => cell?.[0])).size === values.length;
  const keys = report.differing_hparams.filter((hparam) => !/seed/i.test(hparam.name) && !isLabel(hparam));
  return keys.length < report.differing_hparams.length ? keys.map(({ name }) => name) : [];
}

/** "lr=0.01 width=64". Null without groups. @param {Run} run */
export function groupName(run) {
  const at = report.runs.indexOf(run);
  const pairs = groupKeys().map(({ name, values }) => `${name}=${values[at]?.[0] ?? "–"}`);
  return pairs.length > 0 ? pairs.join(" ") : null;
}

/** In the order first seen. Without groups, each run is alone in one. @param {Run[]} runs @returns {Group[]} */
export function groupsOf(runs) {
  const groups = Map.groupBy(runs, (run) => groupName(run) ?? run);
  return [...groups].map(([key, members]) => ({ name: typeof key === "string" ? key : key.brief, runs: members }));
}

/**
 * As `stepwatch runs --group-by` has them. Null if none is a number. The deviation is the sample's, so one has none.
 * @param {unknown[]} values
 */
export function meanAndSpread(values) {
  const numbers = values.filter((value) => typeof value === "number");
  const mean = numbers.reduce((sum, value) => sum + value / numbers.length, 0);
  const deviation = Math.hypot(...numbers.map((value) => value - mean)) / Math.sqrt(numbers.length - 1);
  return numbers.length > 0 ? { mean, deviation: numbers.length > 1 ? deviation : null, count: numbers.length } : null;
}
