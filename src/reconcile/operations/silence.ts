import { titleOf } from '../../analysis/replacement.ts';
import { silenceableOf, silencesOf } from '../../analysis/silences.ts';
import { type Cluster, nodeOf } from '../../model/cluster.ts';
import { present, uniqueBy } from '../../model/collections.ts';
import { OperatorError } from '../../model/errors.ts';
import { type CheckName, causesOf, type Finding } from '../../model/finding.ts';
import { type ObjectRef, typedName } from '../../model/object.ts';
import type { Report } from '../../model/report.ts';
import type { WriteOptions } from '../../model/request.ts';
import { SECOND } from '../../model/time.ts';
import { agree, listOf } from '../../model/words.ts';
import type { Silencing } from '../../plan/steps/goal.ts';
import { type Named, parseName } from '../names.ts';
import { reportOf } from '../report/report.ts';
import type { Survey } from '../survey.ts';
import { worldOf } from './run/look.ts';
import { previewOf } from './run/results.ts';
import { Runner, type Setting } from './run/runner.ts';

export interface SilenceOptions extends WriteOptions {
  /** Undefined for every check. */
  readonly check: CheckName | undefined;
  /** Undefined to lift a silence. */
  readonly terms: { readonly reason: string; readonly forMs: number } | undefined;
}

interface Subject {
  readonly cluster: Cluster;
  readonly subject: ObjectRef;
}

const NO_OBJECT = 'that is no Kubernetes object';

/** Puts a silence on the named objects, or lifts it. */
export async function silence(setting: Setting, options: SilenceOptions): Promise<Report> {
  const { source, request } = setting;
  const instance = request.selection.names.map(parseName).find(({ kind }) => kind === 'instance');
  if (instance) throw cannotSilence(`Instance ${instance.name}`, NO_OBJECT);
  const runner = new Runner(setting, options.timeoutMs);
  try {
    let seen = await runner.survey(request.selection);
    const subjects = uniqueBy(
      seen.named.flatMap((named) => subjectsOf(named, seen, options)),
      ({ subject }) => subject.uid ?? subject,
    );
    subjects.forEach(requireSilenceable);
    const goal: Silencing = {
      type: 'silence',
      selection: { ...request.selection, ignoreNotFound: true },
      subjects,
      check: options.check,
      silence: await runner.deadline.within(() => silenceFrom(setting, options)),
    };
    const shown = runner.plan(
      goal,
      worldOf([seen], { now: runner.deadline.clock.now(), isLive: true, depth: 'cluster' }),
    );
    // A Machine is read alone, without the owners that it may hold up.
    const clusterNames = subjects.map(({ cluster }) => cluster.id);
    const around = goal.silence && (await runner.survey({ ...goal.selection, names: [], clusterNames }));
    for (const one of subjects) {
      const notes = around ? limitsOf(one, around, options.check) : [whatStays(one, options.check)];
      for (const text of present(notes)) runner.note(text);
    }
    if (!goal.silence && shown.length === 0) runner.note('There is no such silence to lift.');
    const report = (more: Partial<Report>) =>
      reportOf(source, { ...seen, named: [] }, { notes: runner.notes, ...more });
    if (options.dryRun || shown.length === 0) return report({ results: previewOf(shown, source) });

    const stopped = await runner.stopOf(async () => {
      await runner.confirm(shown, `${goal.silence ? 'Silence' : 'Lift'} ${agree(shown.length, 'it', 'them')}?`);
      await runner.pursue(goal);
      seen = await runner.survey(goal.selection);
    });
    const results = runner.results();
    return report({ results, stopped: stopped ?? (results.every(({ verified }) => verified) ? undefined : 'failed') });
  } finally {
    runner.close();
  }
}

async function silenceFrom({ source: { management } }: Setting, { check, terms }: SilenceOptions) {
  if (!terms) return undefined;
  const user = await management.user();
  // The annotation has whole seconds.
  const at = Math.floor(management.now() / SECOND) * SECOND;
  return { check, reason: terms.reason, user, at, until: at + Math.ceil(terms.forMs / SECOND) * SECOND };
}

/** Nearly every finding about a Node has its Machine as the subject, so the Node's name stands for that. */
function subjectsOf({ cluster, ref, machine }: Named, seen: Survey, { check, terms }: SilenceOptions): Subject[] {
  const both = present([machine?.ref, machine ? nodeOf(cluster, machine)?.ref : ref]);
  const isNodeItself = machine && ref !== machine.ref && findingsOn(ref, seen, check).length > 0;
  const subjects = !terms ? [ref, ...both] : [isNodeItself ? ref : (machine?.ref ?? ref)];
  return subjects.map((subject) => ({ cluster, subject }));
}

function findingsOn({ uid }: ObjectRef, { findings, waits }: Survey, check: CheckName | undefined): Finding[] {
  return [...findings, ...waits].filter((one) => one.subject.uid === uid && one.check === (check ?? one.check));
}

function requireSilenceable({ cluster, subject }: Subject): void {
  if (silenceableOf(cluster, subject)) return;
  if (subject === cluster.ref && !cluster.object) {
    throw cannotSilence(`Cluster ${cluster.name}`, 'it has no Cluster object');
  }
  throw cannotSilence(titleOf(subject), subject.apiVersion ? 'that object is gone, or could not be read' : NO_OBJECT);
}

function cannotSilence(title: string, why: string): OperatorError {
  return new OperatorError(`${title} cannot be silenced: a silence is an annotation, and ${why}.`, {
    hint: 'Silence its alert in Alertmanager instead, by the labels kind and name.',
  });
}

/** What the operator may expect the silence to cover, and it does not. */
function limitsOf({ subject }: Subject, around: Survey, check: CheckName | undefined): (string | false)[] {
  const own = new Set(findingsOn(subject, around, check).map(({ id }) => id));
  const isBehindIt = (finding: Finding) => causesOf(finding).some(({ id }) => own.has(id));
  const isBelowIt = ({ chain = [], subject: { uid } }: Finding) =>
    uid !== subject.uid && chain.some((ref) => ref.uid === subject.uid);
  const others = around.findings
    .filter((one) => !own.has(one.id) && !one.silenced && one.severity !== 'info')
    .filter((one) => isBehindIt(one) || isBelowIt(one))
    .map((one) => `${one.check} on ${typedName(one.subject)}`);
  return [
    own.size === 0 &&
      `${titleOf(subject)} has no ${check ? `${check} finding` : 'finding'} now. The silence covers one that comes before it ends.`,
    others.length > 0 && `The silence does not cover ${listOf(others, 5)}.`,
  ];
}

function whatStays({ cluster, subject }: Subject, check: CheckName | undefined): string | false {
  const coversAll = silencesOf(cluster).some((one) => one.subject.uid === subject.uid && !one.silence.check);
  return (
    check !== undefined &&
    coversAll &&
    `Every finding on ${titleOf(subject)} is silenced, and stays so. Leave out --check to lift that.`
  );
}
