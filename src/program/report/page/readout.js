// The legend of a chart of curves, and the values that it shows at the cursor.
import { severalRuns } from "./data.js";
import { element, legendEntry, plainButton, swatch, wrapping } from "./dom.js";
import { amount, count, meanText } from "./format.js";
import { meanAndSpread } from "./groups.js";
import { readingsAt } from "./reading.js";
import { singleOut } from "./shown.js";

/** @typedef {import("./line_chart.js").Curve} Curve */
/** @typedef {import("./line_chart.js").Drawn} Drawn */
/** @typedef {{text: string, remarks: string[], places: [number, number] | null}} Said It stands for those places. */

/** With more runs, only the one under the pointer is named. Groups are all listed. */
const mostLegendEntries = 12;

/** A group has one entry. @template {Curve} Some @param {Some[]} curves */
const byEntry = (curves) => Map.groupBy(curves, (curve) => curve.band ?? curve.series);

/** @param {Curve[]} members */
function divergedText(members) {
  const diverged = members.filter(({ rank }) => rank.run.diverged).length;
  return diverged > 0 ? `${diverged} of ${members.length} diverged` : "";
}

export class Readout {
  where = element("span", "where");
  value = element("span", "value");

  /**
   * @param {string} title @param {Curve[]} curves @param {import("./view.js").View} view
   * @param {import("./format.js").Unit} unit
   */
  constructor(title, curves, view, unit) {
    this.view = view;
    this.amount = (/** @type {number} */ value, /** @type {number | undefined} */ digits = undefined) =>
      amount(value, unit, digits);
    this.isAlone = curves.length === 1 && !severalRuns;
    const entries = [...byEntry(curves)];
    const listed = this.isAlone || (entries.length > mostLegendEntries && !curves[0].band) ? [] : entries;
    this.values = new Map(listed.map(([key]) => [key, element("span", "value")]));
    const items = listed.map(([key, members]) => {
      const [{ band, color, label }] = members;
      const name = wrapping(band ?? label);
      const runs = [...new Set(members.map(({ rank }) => rank.run))];
      const link =
        severalRuns &&
        plainButton(`Single out ${band ?? runs[0].name}`, () => singleOut(runs), name, `${title} ${key}`);
      return legendEntry(color, link || name, this.values.get(key) ?? null);
    });
    this.legend = items.length > 0 && element("ul", curves[0].band ? "legend of-groups" : "legend tight", ...items);
  }

  /** @param {Drawn[]} curves */
  showLast(curves) {
    this.where.textContent = curves[0].last && (this.isAlone || this.legend) ? "last" : "";
    this.value.textContent = this.isAlone ? (curves[0].last?.text ?? "") : "";
    for (const [key, members] of byEntry(curves)) {
      const lasts = meanAndSpread(members.map(({ last, rank }) => (rank.run.diverged ? null : last?.number)));
      const ofGroup = [lasts && meanText(lasts, this.amount), divergedText(members)].filter(Boolean).join(", ");
      this.values.get(key)?.replaceChildren(members[0].band ? ofGroup : (members[0].last?.text ?? ""));
    }
  }

  /** @param {Drawn} curve @param {number} cursor */
  showAlone(curve, cursor) {
    const reading = readingsAt([curve], cursor)?.readings.get(curve);
    this.value.textContent = reading ? (reading.text ?? this.amount(reading.mean)) : "";
    if (!reading) return this.where.replaceChildren();
    const { first, last, min, max } = reading;
    this.where.textContent = [
      this.view.name(curve.placement.at(first), curve.placement.at(last)),
      curve.isBySteps && this.view.axis !== "steps" && `step ${count((first + last) / 2)}`,
      min < max && `${this.amount(min, 4)} to ${this.amount(max, 4)} · mean`,
    ]
      .filter(Boolean)
      .join(" · ");
  }

  /**
   * Of one curve, with the range of its steps' values. Of a group, with the range of its runs that did not diverge.
   * @param {Drawn[]} members @param {Map<Drawn, import("./reading.js").Reading | null>} readings @returns {Said}
   */
  say(members, readings, isGroup = Boolean(members[0].band)) {
    const known = members.flatMap((curve) => {
      const reading = isGroup && curve.rank.run.diverged ? null : readings.get(curve);
      return reading && !(isGroup && reading.text) ? { ...reading, at: curve.placement.at } : [];
    });
    const remark = isGroup ? divergedText(members) : "";
    if (known.length === 0) return { text: "", remarks: [remark], places: null };
    const means = known.map(({ mean }) => mean);
    const [low, high] = isGroup ? [Math.min(...means), Math.max(...means)] : [known[0].min, known[0].max];
    const figure = known[0].text ?? this.amount(meanAndSpread(means)?.mean ?? NaN);
    const range = low < high ? ` (${this.amount(low, 4)} to ${this.amount(high, 4)})` : "";
    const sound = members.filter(({ rank }) => !rank.run.diverged).length;
    const some = isGroup && known.length < sound ? `${known.length} of ${members.length} runs` : "";
    return {
      text: (known.some(({ isBetween }) => isBetween) ? "≈ " : "") + figure + range,
      remarks: [some, remark],
      places: [
        Math.min(...known.map(({ at, first }) => at(first))),
        Math.max(...known.map(({ at, last }) => at(last))),
      ],
    };
  }

  /**
   * The heading has the steps that all the values stand for. If those differ, each value names its own.
   * @param {Drawn[]} curves
   * @param {number} cursor @param {((value: number) => number) | null} distance From the pointer.
   */
  showSeveral(curves, cursor, distance) {
    const { place = cursor, readings = new Map() } = readingsAt(curves, cursor) ?? {};
    const here = this.view.name(place, place);
    const stretchOf = (/** @type {Said} */ { places }) => (places ? this.view.name(...places) : null);
    const said = [...byEntry(curves)].map(([key, members]) => ({ key, ...this.say(members, readings) }));
    const stretches = [...new Set(said.flatMap((one) => stretchOf(one) ?? []))];
    const heading = stretches.length === 1 ? stretches[0] : here;
    const textOf = (/** @type {Said} */ one) =>
      [one.text + ((stretchOf(one) ?? heading) === heading ? "" : ` over ${stretchOf(one)}`), ...one.remarks]
        .filter(Boolean)
        .join(", ");
    this.where.textContent = readings.size > 0 ? heading + (heading === here ? "" : " · mean") : "";
    for (const one of said) this.values.get(one.key)?.replaceChildren(textOf(one));

    const distances = curves.map((curve) => distance?.(readings.get(curve)?.mean ?? NaN) ?? NaN);
    const pointed = curves[distances.indexOf(Math.min(...distances.filter((one) => !Number.isNaN(one))))];
    const isNamed = pointed && !this.values.has(pointed.series);
    const named = isNamed
      ? [swatch(pointed.color), `${pointed.label} ${textOf(this.say([pointed], readings, false))}`]
      : [];
    this.value.replaceChildren(...named);
  }
}
