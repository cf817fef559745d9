// A browser that blocks storage throws on any use of it; the page then forgets on reload.
function store(name) {
  return {
    get(key, fallback) {
      try {
        return JSON.parse(globalThis[name].getItem(`askserve.${key}`)) ?? fallback;
      } catch {
        return fallback;
      }
    },
    set(key, value) {
      try {
        globalThis[name].setItem(`askserve.${key}`, JSON.stringify(value));
      } catch {
        // Nothing depends on the value being kept.
      }
    },
  };
}

export const preferences = store("localStorage");
export const thisTab = store("sessionStorage");
