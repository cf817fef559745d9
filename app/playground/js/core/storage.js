// A browser that blocks storage throws on any use of it; the page then forgets on reload.
export const preferences = {
  get(key, fallback) {
    try {
      return JSON.parse(localStorage.getItem(`askserve.${key}`)) ?? fallback;
    } catch {
      return fallback;
    }
  },
  set(key, value) {
    try {
      localStorage.setItem(`askserve.${key}`, JSON.stringify(value));
    } catch {
      // Nothing depends on the value being kept.
    }
  },
};
