// What a view shows while it has nothing else.
import { h, icon } from "../core/dom.js";

export const welcomePanel = (iconName, title, text, ...content) =>
  h(".welcome", h(".emblem", icon(iconName)), h("h2", title), h("p", text), content);

export const starterButtons = (questions, ask) =>
  questions.map((question) =>
    h("button.starter", { type: "button", onclick: () => ask(String(question)) }, question),
  );
