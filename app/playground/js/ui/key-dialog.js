import { access, get, setKey } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { button, field, openDialog } from "./controls.js";

export function openKeyDialog() {
  const input = h("input", { type: "password", autocomplete: "off", autofocus: true });
  input.value = access.key;
  const fault = h("p.fault", { role: "alert" });
  const use = (key) => {
    dialog.close();
    setKey(key);
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    // A Chinese input method types full-width letters, and people paste the whole header.
    const key = input.value
      .normalize("NFKC")
      .trim()
      .replace(/^Bearer\s+/i, "");
    if (key && !(await isAccepted(key))) fill(fault, t("The service did not accept this key."));
    else use(key);
  };
  const form = h(
    "form",
    { onsubmit },
    field(t("Key"), input, t("Kept in this tab only, and sent only to this service.")),
    fault,
    h(
      "footer",
      access.key && button(null, t("Forget the key"), () => use("")),
      h("button.button.primary", t("Save")),
    ),
  );
  const dialog = openDialog(t("API key"), form);
  dialog.classList.add("narrow");
}

// A key that is confined to other routes gets 403 here, and is still a good key.
async function isAccepted(key) {
  if (!/^[ -~]+$/.test(key)) return false;
  return get("databases", { key }).then(
    () => true,
    (error) => error.status !== 401,
  );
}
