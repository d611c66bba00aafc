import type { Finding } from '../model/finding.ts';
import type { ObjectRef } from '../model/object.ts';
import type { Note } from '../model/report.ts';
import type { Request } from '../model/request.ts';
import { listOf } from '../model/words.ts';
import type { Recording } from '../sources/snapshot/recorder.ts';
import { redact } from '../sources/snapshot/redact/redact.ts';
import { storedSource } from '../sources/snapshot/stored-source.ts';
import { survey } from './survey.ts';

/** Redacts, and diagnoses the result: a check may rest on a name that had to go, and then the operator is told. */
export async function redactChecked(
  original: Recording,
  findings: readonly Finding[],
  request: Request,
): Promise<{ recording: Recording; notes: Note[] }> {
  const { rename, renameKind, ...recording } = redact(original);
  const parts = new Map([...recording.objects].map(([source, objects]) => [source, { objects }]));
  const clusterNames = request.selection.clusterNames.map(rename);
  const selection = { ...request.selection, namespace: undefined, allNamespaces: false, clusterNames };
  const replay = await survey(
    storedSource('', recording.manifest, parts),
    { ...request, selection },
    { findLeaks: true },
  );

  const before = verdictsOf(findings, ({ kind, name }) => [renameKind(kind), rename(name)]);
  const after = verdictsOf(replay.findings, ({ kind, name }) => [kind, name]);
  const differing = [...before, ...after].filter(([verdict]) => !before.has(verdict) || !after.has(verdict));
  const outcome =
    differing.length === 0
      ? 'and the file gives the same findings'
      : `but the file gives other findings for ${listOf(differing.map(([, check]) => check))}, so describe those yourself`;
  return {
    recording,
    notes: [
      { text: `Names, addresses and IDs were replaced, ${outcome}.` },
      { text: 'Only well-known words, small numbers and times remain. Read the messages before you publish the file.' },
    ],
  };
}

/** The check of each finding, by all that must stay the same. */
function verdictsOf(findings: readonly Finding[], identify: (subject: ObjectRef) => string[]): Map<string, string> {
  return new Map(
    findings.map(({ check, severity, subject, actions }) => {
      const offers = actions.map(({ action, risk }) => `${action} ${risk}`).sort();
      return [[check, severity, ...identify(subject), ...offers].join(), check];
    }),
  );
}
