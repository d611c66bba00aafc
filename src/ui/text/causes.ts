import { runsByDefault } from '../../model/action.ts';
import { groupBy, uniqueBy } from '../../model/collections.ts';
import { affectedBy, type Finding, groupAlike } from '../../model/finding.ts';
import { keyOf, qualifiedName } from '../../model/object.ts';
import { describeObservation } from '../../model/observation.ts';
import { count } from '../../model/words.ts';
import { isMachine, nameOf } from './labels.ts';

/** Findings that say the same of different objects. */
export interface Cause {
  /** Worst first, and never empty. */
  readonly findings: readonly Finding[];
  readonly first: Finding;
  /** Their summary, with `*` for the words in which they differ. */
  readonly text: string;
}

/** The texts as one, with `*` where they differ. */
export function commonText(texts: readonly string[]): string {
  const [words = [], ...others] = [...new Set(texts)].map((text) => text.split(' '));
  const isShared = (index: number) => others.every((other) => other.at(index) === words.at(index));
  if (others.every(({ length }) => length === words.length)) {
    return words.map((word, index) => (isShared(index) ? word : word.replace(/.*?(?=[.,:;]?$)/, '*'))).join(' ');
  }
  const start = words.findIndex((_, index) => !isShared(index));
  return [...words.slice(0, start < 0 ? undefined : start), '*'].join(' ');
}

/** In the order of the findings, so the worst comes first. What is said of a Node reads unlike what is said of a Machine. */
export function byCause(findings: readonly Finding[]): Cause[] {
  return groupAlike(findings, ({ severity, actor, subject }) => [severity, actor, subject.kind === 'Node'].join()).map(
    (group) => ({
      findings: group,
      first: group[0],
      text: commonText(group.map(({ summary }) => summary)),
    }),
  );
}

/** "Its Machine is gone" needs a subject once it stands away from its headline. The check is the shorter one. */
export function standaloneText({ findings, first, text }: Cause, isTight = false): string {
  if (!/^Its? /.test(text)) return text;
  if (isTight) return `${first.check}: ${text}`;
  return findings.length === 1 ? `${nameOf(first.subject)}: ${text}` : text;
}

/** At most `most` of them: first one for each check, and then the last stands for all the rest. */
export function foldCauses(causes: readonly Cause[], most: number): readonly Cause[] {
  if (causes.length <= most) return causes;
  const merged = (some: readonly Cause[], text: string) =>
    some.slice(0, 1).map((cause) => (some.length > 1 ? { ...cause, findings: some.flatMap(findingsOf), text } : cause));
  const byCheck = [...groupBy(causes, ({ first }) => first.check)].flatMap(([check, own]) =>
    merged(own, `${check}, with ${own.length} different causes`),
  );
  const rest = byCheck.slice(most - 1);
  return [...byCheck.slice(0, most - 1), ...merged(rest, `${count(rest.length, 'other check')}`)];
}

const findingsOf = ({ findings }: Cause) => findings;

/** `41 Machines`, `3 Nodes` */
export function describeReach({ findings }: Cause): string {
  const refs = uniqueBy(
    findings.flatMap((finding) => affectedBy(finding).map((ref) => ({ ref, cluster: finding.cluster }))),
    ({ ref, cluster }) => `${cluster} ${keyOf(ref)}`,
  );
  const machines = refs.filter(({ ref }) => isMachine(ref));
  const counted = machines.length > 0 ? machines : refs;
  const [kind = 'object', ...others] = new Set(counted.map(({ ref }) => ref.kind));
  return counted.length === 0 ? '' : count(counted.length, others.length > 0 ? 'object' : kind);
}

export function countAppsDown({ findings }: Cause): number {
  return new Set(findings.flatMap(({ cluster, appsDown }) => appsDown.map((app) => `${cluster} ${qualifiedName(app)}`)))
    .size;
}

export function isRepairable({ actions, outlastsRepair }: Finding): boolean {
  return !outlastsRepair && actions.some(runsByDefault);
}

export function evidenceOf({ evidence, subject }: Finding): string[] {
  return evidence.map((line) => (typeof line === 'string' ? line : describeObservation(line, subject)));
}

/** For a symptom that is shown away from its cause. */
export function describeCause({ causedBy }: Finding): string | undefined {
  return causedBy && `${causedBy.check} on ${nameOf(causedBy.subject)}`;
}

/** Who has to act: the `repair` command, or a person. */
export function describeActor({ findings }: Cause): string {
  const [who = '', ...others] = new Set(findings.map((finding) => (isRepairable(finding) ? 'repair' : finding.actor)));
  return others.length > 0 ? 'several' : who === 'operator' ? 'you' : who;
}
