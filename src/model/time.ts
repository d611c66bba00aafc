export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** Epoch milliseconds of a Kubernetes timestamp. */
export function parseTime(timestamp: string | null | undefined): number | undefined {
  const time = timestamp ? Date.parse(timestamp) : Number.NaN;
  return Number.isNaN(time) ? undefined : time;
}

export function formatTime(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}

export function latest(first: number, ...others: readonly (number | undefined)[]): number {
  return others.reduce<number>((newest, time) => Math.max(newest, time ?? newest), first);
}

const UNIT_MS = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: SECOND, m: MINUTE, h: HOUR } as const;
const DURATION_TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h)/gy;

/** Milliseconds of a Go duration such as `1h30m`, or undefined when the text is not one. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  let totalMs = 0;
  let consumed = 0;
  for (const [term, amount, unit] of text.matchAll(DURATION_TERM)) {
    totalMs += Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
    consumed += term.length;
  }
  return consumed > 0 && consumed === text.length ? totalMs : undefined;
}

/** Short, like the ages that kubectl prints: `42s`, `1m50s`, `18m`, `2h5m`, `3d`. */
export function formatDuration(durationMs: number): string {
  const ms = Math.max(0, durationMs);
  const inUnits = (major: number, majorUnit: string, minor: number, minorUnit: string) => {
    const rest = Math.floor((ms % major) / minor);
    return `${Math.floor(ms / major)}${majorUnit}${rest > 0 && ms < 10 * major ? `${rest}${minorUnit}` : ''}`;
  };
  if (ms < MINUTE) return `${Math.floor(ms / SECOND)}s`;
  if (ms < HOUR) return inUnits(MINUTE, 'm', SECOND, 's');
  return ms < 2 * DAY ? inUnits(HOUR, 'h', MINUTE, 'm') : inUnits(DAY, 'd', HOUR, 'h');
}
