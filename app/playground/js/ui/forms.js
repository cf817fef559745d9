// Dialogs that send something to the service. One that fails stays open, with what was typed.
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { button, field, openDialog } from "./controls.js";
import { errorNotice } from "./notices.js";

/** The dialog closes when `submit` ends, unless that gives false. Then `onDone` is called. */
export function openForm({ title, action, submit, onDone, kind = "primary" }, ...content) {
  const problem = h(".slot");
  let isSending = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    if (isSending) return;
    isSending = true;
    fill(problem);
    try {
      if ((await submit()) === false) return;
      dialog.close();
      onDone?.();
    } catch (error) {
      fill(problem, errorNotice(error));
    } finally {
      isSending = false;
    }
  };
  const cancel = button(null, t("Cancel"), () => dialog.close(), "plain");
  const footer = h("footer", cancel, h(`button.button.${kind}`, action));
  const dialog = openDialog(title, h("form", { onsubmit }, content, problem, footer));
  (dialog.querySelector("form :is(input, textarea)") ?? cancel).focus();
  return dialog;
}

export function confirmRemoval({ title, text, action, submit, onDone }) {
  openForm({ title, action, submit, onDone, kind: "danger" }, h("p", text)).classList.add("narrow");
}

export function titleInput(title) {
  const input = h("input", { required: true, maxlength: 200, pattern: ".*\\S.*" });
  input.value = [...title.replace(/\s+/g, " ")].slice(0, 200).join("");
  return input;
}

export function askForTitle(title, rename) {
  const input = titleInput(title);
  const form = { title: t("Rename"), action: t("Save"), submit: () => rename(input.value.trim()) };
  openForm(form, field(t("Title"), input)).classList.add("narrow");
  input.select();
}

/** For a button that acts at once, and has no place of its own for an error. */
export function reporting(action) {
  let isActing = false;
  return async () => {
    if (isActing) return;
    isActing = true;
    try {
      await action();
    } catch (error) {
      openDialog(t("That did not work"), errorNotice(error)).classList.add("narrow");
    } finally {
      isActing = false;
    }
  };
}
