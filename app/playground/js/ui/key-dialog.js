import { access } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { signInWithKey, signOut } from "../core/session.js";
import { button, field, openDialog } from "./controls.js";

const REFUSED = t("The service did not accept this key.");

export function openKeyDialog() {
  const input = h("input", { type: "password", autocomplete: "off", autofocus: true });
  const fault = h("p.fault", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    // A Chinese input method types full-width letters, and people paste the whole header.
    const key = input.value
      .normalize("NFKC")
      .trim()
      .replace(/^Bearer\s+/i, "");
    if (!/^[ -~]+$/.test(key)) fill(fault, REFUSED);
    else signInWithKey(key).catch((error) => fill(fault, explain(error)));
  };
  const forget = () =>
    signOut().catch(() => fill(fault, t("The service did not answer, so the key is still in use.")));
  const form = h(
    "form",
    { onsubmit },
    field(t("Key"), input, t("Signs this browser in. The key itself is not kept.")),
    fault,
    h(
      "footer",
      access.me?.signed_in_with === "key_session" && button(null, t("Forget the key"), forget),
      h("button.button.primary", t("Save")),
    ),
  );
  openDialog(t("API key"), form).classList.add("narrow");
}

function explain(error) {
  if (error.status === 401) return REFUSED;
  if (error.code === "no_cookies") return t("Allow cookies for this site, then try again.");
  return t("The key could not be checked. Try again.");
}
