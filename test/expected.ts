import { type Report } from '../src/model/report.ts';
import { reportJson } from '../src/ui/json.ts';

/** The keys of an incident's expected.json. Patterns match a finding's JSON, without regard to case. */
export interface Expected {
  must?: { check?: string; names?: string[]; says?: string[] }[];
  quiet?: string[];
  healthy?: boolean;
  keepNodes?: string[];
  offers?: string[];
  neverOffers?: string[];
  neverSays?: string[];
}

/** A pattern may be written for JSON with or without a space after each colon and comma. */
function spellingsOf(finding: unknown): string[] {
  const spaced = JSON.stringify(finding, null, 1).replace(/,\n */g, ', ').replace(/\n */g, '');
  return [JSON.stringify(finding), spaced];
}

/** One line for each way in which a report falls short. */
export function shortfalls(report: Report, expected: Expected): string[] {
  const { must = [], quiet = [], healthy, keepNodes = [], offers = [], neverOffers = [], neverSays = [] } = expected;
  const { findings } = reportJson(report);
  const alarms = findings.filter(({ severity }) => severity !== 'info');
  const actions = findings.flatMap((finding) => finding.actions);
  const isOffered = (name) => actions.some(({ action }) => action === name);
  const matches = (finding, pattern) => spellingsOf(finding).some((json) => new RegExp(pattern, 'i').test(json));
  const isFound = ({ check, names, says = [] }: Expected['must'][number]) =>
    (says.length > 0 ? alarms : findings).some(
      (finding) =>
        finding.check === (check ?? finding.check) &&
        (!names || [finding.subject, ...finding.related].some(({ name }) => names.includes(name))) &&
        says.every((pattern) => matches(finding, pattern)),
    );
  return [
    ...must.filter((entry) => !isFound(entry)).map((entry) => `no finding for ${JSON.stringify(entry)}`),
    ...alarms
      .filter(({ subject }) => healthy || quiet.includes(subject.name))
      .map(({ check, subject, summary }) => `false alarm: ${check} on ${subject.name}: ${summary}`),
    ...actions
      .filter(
        ({ action, risk, target }) =>
          action === 'delete-node' && risk !== 'dangerous' && keepNodes.includes(target.name),
      )
      .map(({ target }) => `offers to delete Node ${target.name}`),
    ...offers.filter((name) => !isOffered(name)).map((name) => `does not offer ${name}`),
    ...neverOffers.filter(isOffered).map((name) => `offers ${name}`),
    ...neverSays.filter((pattern) => findings.some((one) => matches(one, pattern))).map((pattern) => `says ${pattern}`),
  ];
}
