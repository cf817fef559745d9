// Makes a long list one stop of the Tab key. The arrow keys, Home and End move within it.
export function rove(list, selector) {
  const items = () => [...list.querySelectorAll(selector)];
  let stop;
  const settle = () => {
    const all = items();
    if (!all.includes(stop)) stop = all[0];
    for (const item of all) item.tabIndex = item === stop ? 0 : -1;
  };
  new MutationObserver(settle).observe(list, { childList: true, subtree: true });
  list.addEventListener("focusin", ({ target }) => {
    if (target.matches(selector)) stop = target;
    settle();
  });
  list.addEventListener("keydown", (event) => {
    const all = items();
    const at = all.indexOf(event.target);
    const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: all.length - 1 }[event.key];
    if (at < 0 || next === undefined) return;
    event.preventDefault();
    all[next]?.focus();
  });
  settle();
  return list;
}
