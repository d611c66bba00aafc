import { present } from '../model/collections.ts';
import { type Dependent, type Machine, stateOf } from '../model/machine.ts';
import type { ObjectRef } from '../model/object.ts';
import { fromStatus, mentions, type Observation } from '../model/observation.ts';
import { withoutIdentifiers } from '../model/words.ts';

export interface Complaint extends Observation {
  /** From below the Machine down to that object. */
  readonly path: readonly ObjectRef[];
  readonly advice?: string | undefined;
}

/** The same for objects that fail in the same way, whatever their names and IDs. */
export function likenessOf(
  { type, reason, message, meaning }: Partial<Observation>,
  ...names: (string | undefined)[]
): string {
  return [type, reason, withoutIdentifiers(message ?? meaning ?? '', names)].join();
}

/** The admission webhook that an API server's error names. */
export function webhookIn(message = ''): string | undefined {
  return /webhook \\?"([^"\\]+)/.exec(message)?.[1];
}

/** An error below an object explains what that object says. A mere wait below it comes after its own words. */
export function complaintsBelow(dependent: Dependent): Complaint[] {
  const { complaints = [], parts = [], paused } = stateOf(dependent) ?? {};
  const own = present([paused && fromStatus(dependent.ref, { meaning: 'it is paused' }), ...complaints]);
  const ofParts = (wanted: boolean) =>
    parts
      .filter(({ isError }) => isError === wanted)
      .flatMap((part) =>
        part.complaints.map((said) => ({ ...said, path: [dependent.ref, part.ref], advice: part.advice })),
      );
  return [...ofParts(true), ...own.map((said) => ({ ...said, path: [dependent.ref] })), ...ofParts(false)];
}

/** All that is reported about a Machine that is coming up. The bootstrap object comes first: the instance waits for it. */
export function complaintsOf(machine: Machine): Complaint[] {
  const isDone = (dependent: Dependent) => Number(stateOf(dependent)?.isReady === true);
  const pending = machine.dependents.toReversed().sort((a, b) => isDone(a) - isDone(b));
  return [...pending.flatMap(complaintsBelow), ...machine.complaints.map((said) => ({ ...said, path: [] }))];
}

/** Some providers keep an instance while it has volumes, as on vSphere, whatever the machine controller has waited for. */
export function blamesVolumes(machine: Machine): boolean {
  return complaintsOf(machine).some((said) =>
    mentions(said, /unevicted|(volume|disk)s?\b.*\b(at|de)tach|(at|de)tach.*\b(volume|disk)/i),
  );
}

/** A host is being inspected, written or wiped, and nothing reports an error. */
export function isSlowByNature({ dependents, parts: own = [] }: Machine): boolean {
  const parts = [...own, ...dependents.flatMap((dependent) => stateOf(dependent)?.parts ?? [])];
  return parts.some(({ isSlow }) => isSlow) && !parts.some(({ isError }) => isError);
}
