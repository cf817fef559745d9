// What names and labels say, in English and Chinese.

/** A name's words in lower case: `orderYear` and `order_year` give the same. */
export const wordsOf = (name) =>
  name
    .normalize("NFKC")
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .match(/[a-z]+|\p{Script=Han}+/gu) ?? [];

const TOTAL =
  /^((grand|sub)[ -]?)?totals?:?$|^\d{4} (sub)?total$|(合计|总计|小计|共计)[:：]?$|^(汇总|总和)$/i;

export const saysTotal = (value) => typeof value === "string" && TOTAL.test(value.trim());
