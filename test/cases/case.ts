import type { CheckName } from '../../src/model/finding.ts';
import { type ApiName, EVERY_API, Fleet } from '../builders/fleet.ts';

export interface Expectation {
  /** `m` unless given. */
  subject?: string;
  severity?: string;
  /** Found in its summary, evidence or advice. */
  says?: RegExp;
  /** Each as `action:risk`. They are among those offered; `[]` means that none is. */
  offers?: string[];
  neverOffers?: string[];
  related?: string;
  down?: string;
  /** The only other findings. */
  also?: CheckName[];
}

export interface Case {
  check: CheckName;
  title: string;
  apis: ApiName[];
  build: (fleet: Fleet) => unknown;
  /** Undefined for a look-alike, where the check must not fire. */
  fires?: Expectation;
  /** All that a look-alike is reported as. */
  instead: CheckName[];
}

/** The cases of one check. `on` and `except` narrow the Machine APIs that the following ones apply to. */
export function casesOf(check: CheckName, apis = EVERY_API) {
  return {
    on: (narrower: ApiName[]) => casesOf(check, narrower),
    except: (api: ApiName) =>
      casesOf(
        check,
        apis.filter((other) => other !== api),
      ),
    fires: (title: string, build: Case['build'], fires: Expectation = {}): Case => ({
      check,
      title,
      apis,
      build,
      fires,
      instead: [],
    }),
    not: (title: string, build: Case['build'], ...instead: CheckName[]): Case => ({
      check,
      title,
      apis,
      build,
      instead,
    }),
  };
}

export function fleetOf({ build }: Case, api: ApiName): Fleet {
  const fleet = new Fleet(api);
  build(fleet);
  return fleet;
}
