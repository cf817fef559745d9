// What each column of a result is for, judged by its type, its values, its name and its SQL.
import { exactNumber, numbersInText, toFloat } from "./numbers.js";
import { periodReader } from "./periods.js";
import { isNumeric, isTextual } from "./values.js";

const IDENTIFIER =
  /(^|[_ ])(id|ID|Id|code|no|zip|phone|version)$|[a-z](Id|ID)$|(编号|编码|序号|单号|版本|[^\x00-\x7f](id|ID))$/;
const RANK = /(^|[_ ])(rank|ranking|rn|rnk|row_num(ber)?)$|排名|名次/i;
const CODE =
  /(^|[_ ])(status|state|type|kind|category|gender|flag)$|^(is|has)_|状态$|类型$|类别$|性别$/i;
const AGGREGATE = /\b(sum|count|avg|total)\s*\(/i;
const LONGEST_EXPRESSION = 2000;

/**
 * Each column with its `index`, `values`, `expression` and `role`: "measure" (with `number`),
 * "time" (with `period`), "id", "label" or "other". Both functions take a row, and may give null.
 */
export function describeColumns({ columns, rows, sql }) {
  return columns.map(({ name, type }, index) => {
    const values = rows.map((row) => row[index]);
    const column = { name, type, index, values, expression: expressionOf(name, sql ?? "") };
    return { ...column, ...roleOf(column, columns.length) };
  });
}

function roleOf(column, columnCount) {
  const { index, name, type, values, expression } = column;
  const isAggregate = AGGREGATE.test(expression);
  const readPeriod = !isAggregate && periodReader(column);
  if (readPeriod) return { role: "time", period: remembered((row) => readPeriod(row[index])) };
  if (!isAggregate && (IDENTIFIER.test(name) || RANK.test(name))) {
    return { role: isNumeric(column) ? "id" : "label" };
  }
  if (!isAggregate && type === "integer" && CODE.test(name)) return { role: "label" };
  const measure = (read) => ({ role: "measure", number: (row) => toFloat(read(row[index])) });
  if (isNumeric(column)) return measure(exactNumber);
  const numbers = isTextual(column) && numbersInText(values);
  // The first of several columns names the rows, even if it does so as "1.5" or "10%".
  const mayMeasure = index > 0 || columnCount === 1;
  if (numbers && (isAggregate || (numbers.isAmount && mayMeasure))) return measure(numbers.read);
  return { role: ["json", "bytes"].includes(type) ? "other" : "label" };
}

function remembered(read) {
  const known = new Map();
  return (row) => (known.has(row) ? known : known.set(row, read(row))).get(row);
}

/** The text before the last `AS name`, back to the start of its item. Without one, the name. */
function expressionOf(name, sql) {
  const literal = name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const alias = new RegExp(`\\sAS\\s+["'\`]?${literal}["'\`]?\\s*(,|FROM\\b|$)`, "gi");
  const end = [...sql.matchAll(alias)].at(-1)?.index;
  if (end === undefined) return name;
  const before = sql.slice(Math.max(0, end - LONGEST_EXPRESSION), end);
  let depth = 0;
  for (const { 0: mark, index } of [...before.matchAll(/'[^']*'|[(),]|\bSELECT\b/gi)].reverse()) {
    if (mark === ")") depth += 1;
    else if (mark === "(") depth -= 1;
    else if (depth <= 0 && mark[0] !== "'") return before.slice(index + mark.length).trim();
  }
  return before;
}
