import { stripVTControlCharacters } from 'node:util';

/** Safety rule 9: no escape sequence, control character or direction override from a cluster reaches the output. */
export function clean(text: string): string {
  if (/^[ -~]*$/.test(text)) return text;
  return stripVTControlCharacters(text)
    .replace(/[\t\n\r\p{Zl}\p{Zp}]+/gu, ' ')
    .replace(/[\p{Cc}\p{Cf}]/gu, '');
}

/** Cleans every string in plain data. All that is printed passes through here once, before it is laid out. */
export function cleanAll<T>(value: T): T {
  if (typeof value === 'string') return clean(value) as T;
  if (typeof value !== 'object' || value === null) return value;
  // Nearly everything is clean already, and a large fleet's report is not worth copying.
  let copy: T | undefined;
  for (const key in value) {
    const cleaned = cleanAll(value[key]);
    if (cleaned === value[key]) continue;
    copy ??= (Array.isArray(value) ? [...(value as unknown[])] : { ...value }) as T;
    copy[key] = cleaned;
  }
  return copy ?? value;
}
