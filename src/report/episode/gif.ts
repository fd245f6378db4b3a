// An episode as an animated GIF: the picture, a legend, the captions and the running return.

import gifenc from "gifenc";
import { type Picture, renderPicture, type View } from "../../env/view.ts";
import { getForegroundColor, listLegendLayers, parseColor } from "./colors.ts";
import { GLYPH, rasterizeText } from "./font.ts";
import { formatStatus } from "./frames.ts";
import type { EpisodeFrame } from "./replay.ts";

const BOARD_SIZE = 448;
const MARGIN = 16;
const TEXT_SCALE = 2;
const LINE_HEIGHT = 24;
/** Lines under the picture. Where there is none, the text is all that there is to see. */
const MAX_CAPTION_LINES = { withPicture: 8, alone: 30 };
const LAST_FRAME_MS = 1500;
const [BACKGROUND_COLOR, EMPTY_COLOR, FOREGROUND_COLOR, MUTED_COLOR] = [
  "#ffffff",
  "#eef1f4",
  "#1a1d21",
  "#5c6670",
];
/** The last palette entry: a pixel that is as in the frame before. */
const UNCHANGED = 255;
const KEEP_FRAME = 1;

class Canvas {
  readonly pixels: Uint8Array;
  private readonly width: number;
  private readonly palette: string[];

  constructor(width: number, height: number, palette: string[]) {
    this.pixels = new Uint8Array(width * height);
    this.width = width;
    this.palette = palette;
  }

  /** A square, with its corners cut by `cornerRadius` pixels. */
  drawSquare(x: number, y: number, size: number, color: string, cornerRadius = 0): void {
    const index = Math.max(0, this.palette.indexOf(color));
    for (let row = 0; row < size; row++) {
      const inset = Math.max(0, cornerRadius - Math.min(row, size - 1 - row));
      const start = (y + row) * this.width;
      this.pixels.fill(index, start + x + inset, start + Math.min(this.width, x + size - inset));
    }
  }

  drawText(text: string, x: number, y: number, scale: number, color: string): void {
    for (const [right, down] of rasterizeText(text))
      this.drawSquare(x + right * scale, y + down * scale, scale, color);
  }
}

function measureText(text: string, scale: number): number {
  return (text.length * GLYPH.advance - 1) * scale;
}

/** Wrapped at `columns` characters, between words where it can be. */
function wrapCaptions({ captions }: Picture, columns: number): string[] {
  const linePattern = new RegExp(`\\S.{0,${columns - 1}}(?=\\s|$)|\\S{${columns}}`, "gm");
  return captions.flatMap(
    ({ name, text }) =>
      `${name}:${text.includes("\n") ? "\n" : " "}${text}`.match(linePattern) ?? [],
  );
}

/** `frames` is read once, in order, and has at least one. */
export function encodeGif(
  view: View,
  frames: Iterable<EpisodeFrame>,
  framesPerSecond: number,
): Uint8Array {
  const { rows, cols, layers } = view;
  const size = Math.max(1, Math.floor(BOARD_SIZE / Math.max(1, rows, cols)));
  const spacing = size >= 40 ? 4 : size >= 6 ? 1 : 0;
  const width = (rows > 0 ? Math.max(BOARD_SIZE, cols * size) : 2 * BOARD_SIZE) + 2 * MARGIN;
  const left = (width - cols * size + spacing) >> 1;
  const palette = [
    ...new Set([
      BACKGROUND_COLOR,
      EMPTY_COLOR,
      FOREGROUND_COLOR,
      MUTED_COLOR,
      ...layers.map(({ color }) => color),
    ]),
  ];
  palette.length = Math.min(palette.length, UNCHANGED);

  let [x, y] = [MARGIN, MARGIN + rows * size + 12];
  const legend = listLegendLayers(view).map((layer) => {
    const entryWidth = 20 + measureText(layer.label, TEXT_SCALE);
    if (x > MARGIN && x + entryWidth > width - MARGIN) [x, y] = [MARGIN, y + LINE_HEIGHT];
    const entry = { ...layer, x, y };
    x += entryWidth + 20;
    return entry;
  });
  const textTop = legend.length > 0 ? y + LINE_HEIGHT : y;

  let height = 0;
  let captionLineCount: number | undefined;
  const drawFrame = (frame: EpisodeFrame): Uint8Array => {
    const picture = renderPicture(view, frame.state);
    const captions = wrapCaptions(
      picture,
      Math.floor((width - 2 * MARGIN) / (GLYPH.advance * TEXT_SCALE)),
    );
    captionLineCount ??=
      rows > 0 ? Math.min(MAX_CAPTION_LINES.withPicture, captions.length) : MAX_CAPTION_LINES.alone;
    const lines = [
      formatStatus(frame),
      ...(captions.length > captionLineCount
        ? [...captions.slice(0, Math.max(0, captionLineCount - 1)), "..."]
        : captions),
    ];
    height = textTop + (1 + captionLineCount) * LINE_HEIGHT + 6;
    const canvas = new Canvas(width, height, palette);
    for (const [i, { symbol, color }] of picture.cells.entries()) {
      const [x, y] = [left + (i % cols) * size, MARGIN + Math.floor(i / cols) * size];
      const side = size - spacing;
      canvas.drawSquare(x, y, side, color ?? EMPTY_COLOR, size >= 40 ? 2 : size >= 10 ? 1 : 0);
      const scale = Math.min(4, Math.floor((side - 4) / Math.max(9, measureText(symbol, 1))));
      if (!color || scale < 1 || legend.some((layer) => layer.symbol === symbol)) continue;
      const computeInset = (extent: number): number => (side - extent) >> 1;
      const [right, down] = [measureText(symbol, scale), GLYPH.height * scale].map(computeInset);
      canvas.drawText(symbol, x + right, y + down, scale, getForegroundColor(color));
    }
    for (const { x, y, color, label } of legend) {
      canvas.drawSquare(x, y, 14, color, 1);
      canvas.drawText(label, x + 20, y, TEXT_SCALE, MUTED_COLOR);
    }
    for (const [i, text] of lines.entries())
      canvas.drawText(
        text,
        MARGIN,
        textTop + i * LINE_HEIGHT,
        TEXT_SCALE,
        i === 0 ? FOREGROUND_COLOR : MUTED_COLOR,
      );
    return canvas.pixels;
  };

  const encoder = gifenc.GIFEncoder();
  let lastPixels: Uint8Array | undefined;
  const writeFrame = (pixels: Uint8Array, delay: number): void => {
    const previousPixels = lastPixels;
    const changes = pixels.slice();
    if (previousPixels)
      for (let i = 0; i < pixels.length; i++)
        if (pixels[i] === previousPixels[i]) changes[i] = UNCHANGED;
    encoder.writeFrame(changes, width, height, {
      palette: previousPixels
        ? undefined
        : Array.from({ length: 256 }, (_, i) => parseColor(palette[i] ?? BACKGROUND_COLOR)),
      delay,
      transparent: previousPixels !== undefined,
      transparentIndex: UNCHANGED,
      dispose: KEEP_FRAME,
    });
    lastPixels = pixels;
  };
  let pendingPixels: Uint8Array | undefined;
  for (const frame of frames) {
    if (pendingPixels) writeFrame(pendingPixels, 1000 / framesPerSecond);
    pendingPixels = drawFrame(frame);
  }
  writeFrame(pendingPixels as Uint8Array, LAST_FRAME_MS);
  encoder.finish();
  return encoder.bytes();
}
