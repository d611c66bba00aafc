import { type Dependent, type Machine, stateOf } from '../model/machine.ts';
import type { ObjectRef } from '../model/object.ts';
import { titleOf } from './replacement.ts';

export interface Complaint {
  /** With the object that makes it, unless that is the Machine. */
  readonly text: string;
  /** The same for Machines that fail in the same way. */
  readonly cause: string;
  /** From below the Machine down to that object. */
  readonly path: readonly ObjectRef[];
  readonly advice?: string | undefined;
}

/** Names, IDs and numbers differ between Machines that have one cause. */
export function causeIn(text: string, { name, providerId }: Machine): string {
  return text.replace(/[\w.:/-]*\w/g, (word) =>
    word === name || word === providerId || /\d/.test(word) || word.includes(`/${name}`) ? '' : word,
  );
}

/** The admission webhook that an API server's error names. */
export function webhookIn(message = ''): string | undefined {
  return /webhook \\?"([^"\\]+)/.exec(message)?.[1];
}

/** An error below an object explains what that object says. A mere wait below it comes after its own words. */
export function complaintsBelow(machine: Machine, dependent: Dependent): Complaint[] {
  const { complaints: reported = [], parts = [], paused } = stateOf(dependent) ?? {};
  const complaints = paused ? ['it is paused', ...reported] : reported;
  const of = (path: readonly ObjectRef[], ref: ObjectRef, text: string, advice?: string): Complaint => ({
    text: `${titleOf(ref)}: ${text}`,
    cause: causeIn(text, machine),
    path: [...path, ref],
    advice,
  });
  const ofParts = (wanted: boolean) =>
    parts.flatMap(({ ref, complaint, isError, advice }) =>
      complaint && isError === wanted ? of([dependent.ref], ref, complaint, advice) : [],
    );
  return [...ofParts(true), ...complaints.map((text) => of([], dependent.ref, text)), ...ofParts(false)];
}

/** All that is reported about a Machine that is coming up. The bootstrap object comes first: the instance waits for it. */
export function complaintsOf(machine: Machine): Complaint[] {
  const isDone = (dependent: Dependent) => Number(stateOf(dependent)?.isReady === true);
  const pending = machine.dependents.toReversed().sort((a, b) => isDone(a) - isDone(b));
  return [
    ...pending.flatMap((dependent) => complaintsBelow(machine, dependent)),
    ...machine.complaints.map((text) => ({ text, cause: causeIn(text, machine), path: [] })),
  ];
}

/** Some providers keep an instance while it has volumes, as on vSphere, whatever the machine controller has waited for. */
export function blamesVolumes(machine: Machine): boolean {
  return complaintsOf(machine).some(({ text }) =>
    /unevicted|(volume|disk)s?\b.*\b(at|de)tach|(at|de)tach.*\b(volume|disk)/i.test(text),
  );
}

/** A host is being inspected, written or wiped, and nothing reports an error. */
export function isSlowByNature({ dependents, parts: own = [] }: Machine): boolean {
  const parts = [...own, ...dependents.flatMap((dependent) => stateOf(dependent)?.parts ?? [])];
  return parts.some(({ isSlow }) => isSlow) && !parts.some(({ isError }) => isError);
}
