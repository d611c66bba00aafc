import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { doctor } from '../../../src/reconcile/inspect.ts';
import { saveSnapshot } from '../../../src/reconcile/snapshot.ts';
import { openSnapshot } from '../../../src/sources/snapshot/open.ts';
import { MESSAGE_WORDS, PUBLIC_DOMAINS, PUBLIC_WORDS } from '../../../src/sources/snapshot/redact/vocabulary.ts';
import { scratchFolder } from './support.ts';

export async function saved(source, request, redact: boolean) {
  const path = scratchFolder();
  const { notes } = await saveSnapshot(source, request, { path, allPods: false, redact });
  const files = readdirSync(path, { recursive: true, encoding: 'utf8' }).filter((file) =>
    statSync(join(path, file)).isFile(),
  );
  const documents = files.map((file) => JSON.parse(readFileSync(join(path, file), 'utf8')));
  const report = await doctor(await openSnapshot(path, process.stdin), request, { preflight: false });
  return { notes, files, documents, report };
}

/** Every string, with the field that holds it. A key that is no field's name counts as a string. */
function stringsIn(value, field = ''): [string, string][] {
  if (typeof value === 'string') return [[field, value]];
  if (Array.isArray(value)) return value.flatMap((item) => stringsIn(item, field));
  return Object.entries(value && typeof value === 'object' ? value : {}).flatMap(([key, child]) => [
    ...(/^[a-z]\w*$/i.test(key) ? [] : [['key', key] as [string, string]]),
    ...stringsIn(child, key),
  ]);
}

const IDENTIFYING =
  /^(name|namespace|uid|providerID|providerId|address|nodeName|clusterName|claimName|volumeHandle|holderIdentity|server)$/;
/** Kinds stay, and so does a provider's name that one begins with. */
const isWellKnown = (name: string, kinds: string[]) =>
  [...PUBLIC_DOMAINS].some((domain) => name.includes(domain)) ||
  /^(https:\/\/)?127\.0\.0\.1\b/.test(name) ||
  name
    .split(/[^a-z\d]+/i)
    .every((word) => !word || PUBLIC_WORDS.has(word.toLowerCase()) || kinds.includes(`${word}machine`));

/** All but the names. */
const shapeOf = ({ findings, waits, blindSpots, summary }) => ({
  summary,
  unread: blindSpots.length,
  findings: [findings, waits].map((all) =>
    all
      .map(({ check, severity, since, subject, related, actions, appsDown, actor }) =>
        [
          check,
          severity,
          since,
          subject.kind,
          related.length,
          appsDown?.length,
          actor,
          actions.map(({ action, risk }) => `${action}:${risk}`).sort(),
        ].join(' '),
      )
      .sort(),
  ),
});

export async function expectRedacts(source, request) {
  const [plain, redacted] = [await saved(source, request, false), await saved(source, request, true)];
  expect(shapeOf(redacted.report)).toEqual(shapeOf(await doctor(source, request, { preflight: false })));
  expect(redacted.notes.map(({ text }) => text).join()).toContain('gives the same findings');

  const kinds = plain.documents.flatMap(({ items = [] }) => items.map(({ kind }) => kind.toLowerCase()));
  const originals = new Set(
    stringsIn(plain.documents).flatMap(([field, text]) =>
      IDENTIFYING.test(field) && !isWellKnown(text, kinds) ? text : [],
    ),
  );
  for (const { kind, metadata } of plain.documents.flatMap(({ items = [] }) => items)) {
    if (kind === 'Machine' || kind === 'Node') originals.add(metadata.name);
  }
  // A short name, such as "paused", is also a word of some key or status.
  const isWord = (name: string) => /^[a-z]+$/i.test(name);
  const strings = stringsIn(redacted.documents);
  const everything = [...new Set([...redacted.files, ...strings.map(([, text]) => text)])].join('\n');
  const namesAndMessages = strings.flatMap(([field, text]) =>
    IDENTIFYING.test(field)
      ? [text]
      : field === 'message'
        ? text.split(/[^\w./-]+|\.(?!\w)/).filter((word) => !MESSAGE_WORDS.has(word))
        : [],
  );
  const leaks = [...originals].filter((name) =>
    isWord(name)
      ? namesAndMessages.includes(name)
      : new RegExp(`(?<![a-z\\d])${name.replace(/\W/g, '\\$&')}(?![a-z\\d])`, 'i').test(everything),
  );
  expect(leaks).toEqual([]);
  return originals.size;
}
