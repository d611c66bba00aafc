import { groupBy, present, uniqueBy } from '../../model/collections.ts';
import {
  causesOf,
  type Diagnosis,
  type Finding,
  groupAlike,
  unsilenced,
  worstFirst,
  worstOf,
} from '../../model/finding.ts';
import { describeInstance } from '../../model/instance.ts';
import { keyOf, type ObjectRef, qualifiedName } from '../../model/object.ts';
import { count, listOf, withoutIdentifiers } from '../../model/words.ts';

/**
 * Moves each symptom into its topmost selected cause. One that was asked for stays an entry of its own. A silenced
 * cause takes no symptoms, which would fall silent with it.
 */
export function nest({ findings, waits }: Diagnosis, isAskedFor: (finding: Finding) => boolean): Diagnosis {
  const all = [...findings, ...waits];
  const speaking = new Set(unsilenced(all).map(({ id }) => id));
  const entryOf = (finding: Finding) =>
    isAskedFor(finding) ? undefined : causesOf(finding).findLast(({ id }) => speaking.has(id))?.id;
  const symptomsOf = groupBy(all, entryOf);
  const silenced = new Map(all.filter(({ id }) => !speaking.has(id)).map((one) => [one.id, one]));
  const entries = (some: readonly Finding[]) =>
    some
      .filter((finding) => entryOf(finding) === undefined)
      .map((finding) => ({ ...behindSilence(finding, silenced), symptoms: symptomsOf.get(finding.id) ?? [] }))
      .sort(worstFirst);
  return { findings: entries(findings), waits: entries(waits) };
}

/** A symptom's own advice is for when nothing explains it. Whoever is paged for it needs that of the silenced cause. */
function behindSilence(finding: Finding, silenced: ReadonlyMap<string, Finding>): Finding {
  const cause = present(causesOf(finding).map(({ id }) => silenced.get(id))).at(-1);
  if (!cause || finding.silenced || finding.actions.length > 0) return finding;
  const advice = `Its cause is ${cause.check} on ${cause.subject.name}, which is silenced. ${cause.advice}`;
  return { ...finding, advice, command: cause.command };
}

const FEWEST_MERGED = 3;

/** Machines of one cluster that fail in the same way become one entry, on the nearest owner that they share. */
export function mergeMachines(findings: readonly Finding[]): Finding[] {
  const groups = groupAlike(findings, (one) =>
    one.mergesAlike && !one.silenced ? `${one.cluster} ${one.causedBy?.id}` : one.id,
  );
  const merged = groups
    .flatMap(byLoggedFailure)
    .flatMap((group) => (group.length < FEWEST_MERGED ? group : standFor(group)));
  return merged.sort(worstFirst);
}

/** Machines that look alike can have different errors in the log. Those with none go with the first that has one. */
function byLoggedFailure(alike: readonly Finding[]): [Finding, ...Finding[]][] {
  const failureOf = ({ logs, subject, related }: Finding) => {
    const [first] = logs?.excerpts ?? [];
    return first?.isFailure
      ? withoutIdentifiers(
          first.message,
          [subject, ...related].map(({ name }) => name),
        )
      : undefined;
  };
  const failures = new Map(alike.map((finding) => [finding, failureOf(finding)]));
  const sorted = alike.toSorted((a, b) => Number(!failures.get(a)) - Number(!failures.get(b)));
  const [usual = ''] = present([...failures.values()]);
  return groupAlike(sorted, (finding) => failures.get(finding) ?? usual);
}

function standFor(all: readonly [Finding, ...Finding[]]): Finding {
  const [first, ...others] = all;
  const above = ({ chain = [], subject }: Finding) =>
    chain.slice(
      0,
      chain.findIndex((ref) => keyOf(ref) === keyOf(subject)),
    );
  const isShared = (ref: ObjectRef, depth: number) => all.every((one) => above(one)[depth]?.name === ref.name);
  const subject = above(first).filter(isShared).at(-1) ?? first.subject;
  const affects = uniqueBy([...all.map((one) => one.subject), ...all.flatMap((one) => one.affects ?? [])], keyOf);
  const names = all.map((one) => one.subject.name);
  const instances = others.map(({ instance, providerId }) =>
    instance ? describeInstance(instance) : providerId && `Instance: ${providerId}`,
  );
  return {
    ...first,
    standsFor: all.map(({ id, check, subject }) => ({ id, check, subject })),
    severity: worstOf(all),
    subject,
    affects,
    related: uniqueBy([...affects, ...above(first), ...all.flatMap(({ related }) => related)], keyOf).filter(
      (ref) => keyOf(ref) !== keyOf(subject),
    ),
    summary: `${first.summary} That is ${first.subject.name}, one of ${count(all.length, first.subject.kind)} that fail alike.`,
    evidence: [`They are ${listOf(names, 10)}.`, ...first.evidence, ...present(instances)],
    instance: undefined,
    appsDown: uniqueBy(
      all.flatMap(({ appsDown }) => appsDown),
      (app) => `${app.kind} ${qualifiedName(app)}`,
    ),
    actions: all.flatMap(({ actions }) => actions),
    withheld: all.flatMap(({ withheld }) => withheld),
    symptoms: all.flatMap(({ symptoms }) => symptoms),
  };
}
