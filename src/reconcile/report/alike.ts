import { groupBy, uniqueBy } from '../../model/collections.ts';
import { type Finding, SEVERITIES } from '../../model/finding.ts';
import { keyOf, type ObjectRef } from '../../model/object.ts';
import { count, listOf } from '../../model/words.ts';

const FEWEST = 3;

/** Machines of one cluster that fail in the same way become one finding, on the nearest owner that they share. */
export function mergeAlike(findings: readonly Finding[]): Finding[] {
  const groups = groupBy(findings, (finding) =>
    finding.sharedCause === undefined ? finding : [finding.cluster, finding.check, finding.sharedCause].join('|'),
  );
  const firsts = new Map(
    [...groups.values()].filter((group) => group.length >= FEWEST).map((group) => [group[0], group]),
  );
  const merged = new Set([...firsts.values()].flat());
  return findings.flatMap((finding) => {
    const group = firsts.get(finding);
    return group ? standFor(finding, group) : merged.has(finding) ? [] : finding;
  });
}

function standFor(first: Finding, all: readonly Finding[]): Finding {
  const above = ({ chain = [], subject }: Finding) =>
    chain.slice(
      0,
      chain.findIndex((ref) => keyOf(ref) === keyOf(subject)),
    );
  const isShared = (ref: ObjectRef, depth: number) => all.every((one) => above(one)[depth]?.name === ref.name);
  const subject = above(first).filter(isShared).at(-1) ?? first.subject;
  const machines = all.map((one) => one.subject);
  const affects = uniqueBy([...machines, ...all.flatMap((one) => one.affects ?? [])], keyOf);
  const instances = all.flatMap(({ evidence }) => evidence.filter((line) => line.startsWith('Instance')));
  return {
    ...first,
    severity: SEVERITIES.find((severity) => all.some((one) => one.severity === severity)) ?? first.severity,
    subject,
    affects,
    related: uniqueBy([...affects, ...above(first), ...all.flatMap(({ related }) => related)], keyOf).filter(
      (ref) => keyOf(ref) !== keyOf(subject),
    ),
    summary: `${first.summary} That is ${first.subject.name}, one of ${count(all.length, first.subject.kind)} that fail alike.`,
    evidence: [
      `They are ${listOf(
        machines.map(({ name }) => name),
        10,
      )}.`,
      ...new Set([...first.evidence, ...instances]),
    ],
    instance: undefined,
    appsDown: uniqueBy(
      all.flatMap(({ appsDown }) => appsDown),
      ({ kind, namespace, name }) => `${kind}/${namespace}/${name}`,
    ),
    actions: all.flatMap(({ actions }) => actions),
    withheld: all.flatMap(({ withheld }) => withheld),
  };
}
