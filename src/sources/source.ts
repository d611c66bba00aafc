import type { Finding } from '../model/finding.ts';
import type { InstanceOptions, InstanceSource } from '../model/instance.ts';
import type { DumpedLogs, LogEvidence } from '../model/log.ts';
import type { Read } from '../model/read.ts';
import type { Reader, WorkloadAccess } from '../model/reader.ts';
import type { Note, Origin } from '../model/report.ts';
import type { Writer } from '../model/write.ts';

/** Where raw objects come from. The reconcile core cannot tell a live read, a watch cache and a snapshot apart. */
export interface Source<Api extends Reader = Reader> {
  readonly origin: Origin;
  /** The namespace to use without `-n` or `-A`: the context's, or the one that a snapshot was taken of. */
  readonly defaultNamespace: string | undefined;
  /** Whether `--workload-kubeconfig` or `--workload-context` was given. */
  readonly hasWorkloadFlags: boolean;
  /** The cluster that holds the Machines. */
  readonly management: Api;
  /** Unread as `uncollected` when no flag, or no part of the snapshot, says where that cluster is. */
  workload(access: WorkloadAccess): Promise<Read<Api>>;
  /** Nothing says which objects were asked for, so a kind that appears may not be whole. */
  readonly isDump?: boolean | undefined;
  /** What a dump's reader passed over. */
  readonly notes?: readonly Note[] | undefined;
  /** Who says whether an instance runs. Undefined unless a flag asks for it, or a snapshot holds answers. */
  readonly instances?: InstanceSource | undefined;
  readonly dumpedLogs?: DumpedLogs | undefined;
  /** The lines that a snapshot has kept for a finding. */
  readonly savedLogs?: ((finding: Finding) => LogEvidence | undefined) | undefined;
  /** Ends every request, watch and timer that this source started. */
  close(): void;
}

/** Every `list` asks the API server again. */
export interface LiveSource extends Source<Reader & Writer> {
  /** A cache over the same connections. Closing it leaves this source open. */
  cache(): CachedSource;
}

/** The first `list` of a query starts a list-and-watch; later ones cost no request. */
export interface CachedSource extends Source {
  /** Grows whenever an answer may have changed: an object, or a query that went stale or recovered. */
  readonly revision: number;
  /** Resolves once `revision` is past the given one, or on abort. */
  changedSince(revision: number, signal: AbortSignal): Promise<void>;
  /** Stops the watches that nobody has listed for this long. */
  dropUnused(idleMs: number): void;
}

/** kubectl's level for one line a request. */
export const REQUEST_LOG_LEVEL = 6;

/** The kubectl flags that say how to connect. */
export interface ConnectionOptions {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  readonly as?: string | undefined;
  readonly asGroups?: readonly string[] | undefined;
  readonly asUid?: string | undefined;
  /** For one request, or one page of a list. 0 waits forever. */
  readonly requestTimeoutMs: number;
  readonly workloadKubeconfig?: string | undefined;
  readonly workloadContext?: string | undefined;
  readonly instances?: InstanceOptions | undefined;
  /** kubectl's `-v`: from 6 on, each request is logged, never with credentials. */
  readonly verbosity: number;
  readonly log: (line: string) => void;
}
