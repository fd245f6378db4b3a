// Everything that a command prints. Results go to standard output, and progress to standard error.

import { formatJsonLine, sanitizeText } from "../util/text.ts";

const PIPED_STATUS_INTERVAL_MS = 5000;

interface OutputStream {
  isTTY?: boolean;
  write(text: string): unknown;
}

export class Output {
  readonly json: boolean;
  /** True once a write to standard output has failed. */
  isStdoutClosed = false;
  private readonly streams: { stdout: OutputStream; stderr: OutputStream };
  private updateLine: typeof import("log-update").logUpdateStderr | undefined;
  private redrawTimer: NodeJS.Timeout | undefined;
  private status = "";
  private lastLogTime = performance.now();
  private readonly startTime = performance.now();

  constructor(words: string[], streams: Output["streams"]) {
    this.json = words.some((word) => /^--json(=true)?$/.test(word));
    this.streams = streams;
  }

  /** Loads what a live status line needs. Without a terminal there is none. */
  async open(): Promise<void> {
    if (this.streams.stderr.isTTY) this.updateLine = (await import("log-update")).logUpdateStderr;
  }

  /** Prints a command's result: `value` under --json, and otherwise `formatText()`. */
  printResult(value: unknown, formatText: () => string): void {
    this.close();
    const text = this.json ? formatJsonLine(value) : sanitizeText(formatText());
    if (text) this.streams.stdout.write(`${text}\n`);
  }

  /** Prints a permanent line of progress. */
  log(line: string): void {
    this.lastLogTime = performance.now();
    this.updateLine?.clear();
    this.streams.stderr.write(`${sanitizeText(line)}\n`);
    this.drawStatus();
  }

  /** Shows the current activity, on a line that the next call replaces. In a pipe, it is logged now and then. */
  setStatus(status: string): void {
    this.status = sanitizeText(status);
    if (this.updateLine) this.redrawTimer ??= setInterval(() => this.drawStatus(), 100).unref();
    else if (performance.now() - this.lastLogTime > PIPED_STATUS_INTERVAL_MS)
      this.log(this.formatStatus());
    this.drawStatus();
  }

  private drawStatus(): void {
    if (this.status) this.updateLine?.(this.formatStatus());
  }

  private formatStatus(): string {
    return `${((performance.now() - this.startTime) / 1000).toFixed(1)} s  ${this.status}`;
  }

  close(): void {
    clearInterval(this.redrawTimer);
    if (this.status) {
      this.updateLine?.clear();
      this.updateLine?.done();
    }
    this.status = "";
    this.redrawTimer = undefined;
  }
}
