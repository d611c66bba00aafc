import type { Reader } from '../model/reader.ts';
import type { Call, Run } from './program.ts';
import type { Status } from './status.ts';

/** A provider ID, taken apart. Each part has passed a pattern, so it is safe as an argument. */
export interface Location {
  /** What one call covers, such as a region. Empty for wherever the CLI is logged in. */
  readonly place: string;
  /** Unique within the place. */
  readonly id: string;
  /** What a witness must share, where that is narrower than the place. */
  readonly scope?: string;
}

export interface Listed extends Status {
  readonly id: string;
  readonly providerId: string;
  readonly name: string | undefined;
  /** Those that name a cluster, as `key=value`. */
  readonly tags: readonly string[];
  /** Its network or resource group, which tells two clusters of one name apart. */
  readonly realm?: string | undefined;
  /** A bastion, or a member of a group that the cloud scales, has no Machine by design. */
  readonly needsNoMachine: boolean;
  readonly createdAt: number | undefined;
  readonly deleteCommand: readonly string[];
}

export interface Tools {
  readonly run: Run;
  readonly management: Reader;
}

/** One cloud. Its calls only read, and throw `NoAnswer` rather than return part of a list. */
export interface Cloud {
  readonly source: string;
  readonly schemes: readonly string[];
  /** The most IDs for one `describe`. Without it, one call lists the whole place. */
  readonly batchSize?: number;
  /** What may start an instance that is off, whoever reports it so, unless `describe` rules that out. */
  readonly restartedBy?: string;
  locate(providerId: string): Location | undefined;
  /** Undefined for an instance that the list lacks. That proves nothing: a list can hide some without a word. */
  describe(place: string, ids: readonly string[], tools: Tools): Promise<(id: string) => Status | undefined>;
  /** Asks for one instance by its ID. Throws `NotFound` for one that is gone. */
  lookUp?(location: Location, tools: Tools): Promise<Status>;
  /** The call that prints an instance's console output. Undefined for an instance that has none. */
  consoleOutput?(location: Location): Call<string> | undefined;
  /** At least the instances that have a tag which names a cluster. */
  listTagged?(place: string, tools: Tools): Promise<Listed[]>;
}

export function tagsMatching(key: RegExp, tags: Readonly<Record<string, string>> | null | undefined): string[] {
  return Object.entries(tags ?? {}).flatMap(([name, value]) => (key.test(name) ? `${name}=${value}` : []));
}
