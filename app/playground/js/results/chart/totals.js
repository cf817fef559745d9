// Finds the rows that add up other rows. Drawn beside those, they would be a spike or half a pie.
import { saysTotal } from "../words.js";

const ROLLS_UP = /\b(rollup|cube\s*\(|with\s+cube|grouping\s+sets)/i;
const MAY_BE_TOTAL = /^(all|overall|total|sum)\b|^(全|所有|总)/i;

/** A set of rows. A NULL label is a group like any other unless the query can have added totals. */
export function totalRows({ rows, sql }, columns) {
  const labels = columns.filter(({ role }) => ["label", "time", "id"].includes(role));
  const measures = columns.filter(({ role }) => role === "measure");
  const rollsUp = ROLLS_UP.test(sql ?? "");
  const mayAdd = rollsUp || !sql || /\bunion\b/i.test(sql);
  const totals = new Set();
  for (const label of labels) {
    const others = labels.filter((other) => other !== label);
    const isTotal = (value) => {
      if (saysTotal(value) || (value === null && rollsUp)) return true;
      const isSuspect = mayAdd && (value === null || MAY_BE_TOTAL.test(value));
      return isSuspect && measures.some((each) => addsUp(rows, label, value, others, each));
    };
    const marks = new Set([...new Set(label.values)].filter(isTotal));
    // A column that says the same in every row marks none of them.
    const marked = rows.filter((row) => marks.has(row[label.index]));
    if (marked.length < rows.length) for (const row of marked) totals.add(row);
  }
  return totals;
}

/** Whether each row with this label holds the sum of the rows that differ from it only there. */
function addsUp(rows, label, value, others, measure) {
  const groups = new Map();
  for (const row of rows) {
    const key = JSON.stringify(others.map(({ index }) => row[index]));
    if (!groups.has(key)) groups.set(key, { sum: 0, count: 0 });
    const group = groups.get(key);
    if (row[label.index] === value) group.total = measure.number(row) ?? NaN;
    else Object.assign(group, { sum: group.sum + measure.number(row), count: group.count + 1 });
  }
  const compared = [...groups.values()].filter(({ total, count }) => total !== undefined && count);
  return (
    compared.some(({ count }) => count > 1) &&
    compared.every(({ sum, total }) => total && Math.abs(sum / total - 1) < 1e-4)
  );
}
