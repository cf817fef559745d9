// A chart as a PNG that stands by itself: with its title, doubts and notes, and an opaque background.
import { h } from "../../core/dom.js";
import { t } from "../../core/i18n.js";
import { chartConfig, colour, isSideways, sidewaysHeight } from "./config.js";

const SIZE = { width: 960, height: 540 };
const MARGIN = 20;
const TITLE = { size: 16, weight: 600, lines: 3 };
const NOTE = { size: 12, weight: 400, lines: 6 };
const DOUBT = { size: 13, weight: 500, lines: 16 };

const background = {
  id: "background",
  beforeDraw({ ctx, width, height }) {
    ctx.save();
    ctx.fillStyle = colour("--surface");
    ctx.fillRect(0, 0, width, height);
    ctx.restore();
  },
};

/** The same size on a phone as on a desk. Chart.js must have been loaded. */
export async function chartImage(chart, data, title, doubts) {
  const sideways = isSideways(chart, data, SIZE.width - 2 * MARGIN);
  const height = Math.max(SIZE.height, sideways ? sidewaysHeight(data) + 120 : 0);
  const canvas = h("canvas", { ...SIZE, height });
  const caption = (text, font, color, position) => ({
    display: text !== "",
    text: wrapped(canvas.getContext("2d"), text, font),
    font,
    color: colour(color),
    position,
    align: "start",
    padding: 10,
  });
  const config = chartConfig(chart, data, sideways);
  Object.assign(config.options, {
    responsive: false,
    devicePixelRatio: 2,
    layout: { padding: MARGIN },
  });
  Object.assign(config.options.plugins, {
    title: caption(title, TITLE, "--text", "top"),
    subtitle: caption(data.notes.join(" "), NOTE, "--muted", "bottom"),
    ...(doubts.length > 0 && {
      title: caption(String(t("In doubt: {title}", { title })), TITLE, "--warning", "top"),
      subtitle: caption([...doubts, ...data.notes].join(" "), DOUBT, "--warning", "top"),
    }),
  });
  const drawn = new Chart(canvas, { ...config, plugins: [background] });
  const image = await new Promise((resolve) => canvas.toBlob(resolve));
  drawn.destroy();
  return image;
}

function wrapped(context, text, { size, weight, lines: most }) {
  context.font = `${weight} ${size}px ${Chart.defaults.font.family}`;
  const lines = [""];
  // Chinese breaks after any character, and a very long word where it must.
  for (const word of text.replace(/\s+/g, " ").match(/[!-~]{1,40} ?|./gu) ?? []) {
    if (context.measureText(lines.at(-1) + word).width > SIZE.width - 3 * MARGIN) {
      if (lines.length === most) return lines.with(-1, `${lines.at(-1)}…`);
      lines.push("");
    }
    lines[lines.length - 1] += word;
  }
  return lines;
}
