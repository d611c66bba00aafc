import { GROUP, KEYS } from '../../dialects/cluster-api/keys.ts';
import { groupBy } from '../../model/collections.ts';
import { groupOf, type KubeObject } from '../../model/object.ts';
import { MANAGEMENT, sourceName } from './manifest.ts';

interface PlacedFile {
  readonly path: string;
  readonly objects: readonly KubeObject[];
}

/**
 * Says which cluster each file describes, by source name. A snapshot has `clusters/NAMESPACE/NAME/`. The artifacts of
 * Cluster API's tests have `clusters/NAME/resources/`, for the management cluster too.
 */
export function bySource<File extends PlacedFile>(files: readonly File[], hasManifest: boolean): Map<string, File[]> {
  const folders = groupBy(files, ({ path }) => clusterFolderOf(path) ?? MANAGEMENT);
  if (hasManifest) return folders;
  const clusters = clustersIn(files);
  const sourcesOf = (folder: string, own: readonly File[]): string[] => {
    const [, name, part] = folder.split('/');
    if (folder === MANAGEMENT || clusters.some((cluster) => sourceName(cluster) === folder)) return [folder];
    const namesakes = part === 'resources' ? clusters.filter((cluster) => cluster.endsWith(`/${name}`)) : [];
    const workload = namesakes.length === 1 ? namesakes.map(sourceName) : [];
    // A cluster that manages itself is both.
    return own.some(({ objects }) => objects.some(isManaged)) ? [MANAGEMENT, ...workload] : [workload[0] ?? folder];
  };
  const sources = new Map<string, File[]>();
  for (const [folder, own] of folders) {
    for (const source of sourcesOf(folder, own)) sources.set(source, [...(sources.get(source) ?? []), ...own]);
  }
  return sources;
}

/** A must-gather also has folders named `clusters`, but below `namespaces`. */
function clusterFolderOf(path: string): string | undefined {
  const [, prefix = '', folder] = /^(.*?\/)??(clusters\/[^/]+\/[^/]+)\//.exec(path) ?? [];
  return /(^|\/)(namespaces|cluster-scoped-resources)\//.test(prefix) ? undefined : folder;
}

function isManaged({ apiVersion, kind }: KubeObject): boolean {
  return groupOf(apiVersion) === GROUP && (kind === 'Cluster' || kind === 'Machine');
}

/** Each as `NAMESPACE/NAME`. */
function clustersIn(files: readonly PlacedFile[]): string[] {
  const named = files
    .flatMap(({ objects }) => objects.filter(isManaged))
    .map(
      ({ kind, metadata: { namespace, name, labels } }) =>
        `${namespace}/${kind === 'Cluster' ? name : labels?.[KEYS.clusterName]}`,
    );
  return [...new Set(named)];
}
