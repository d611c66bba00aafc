import { accountedFor, canShowLeaks } from '../analysis/leaks.ts';
import { believe, questionFor } from '../analysis/witnesses.ts';
import type { BlindSpot, Cluster } from '../model/cluster.ts';
import { groupBy } from '../model/collections.ts';
import { whatWasRead } from '../model/read.ts';
import type { Note } from '../model/report.ts';
import { listOf } from '../model/words.ts';
import type { Source } from '../sources/source.ts';
import type { Inventory } from './observe/inventory.ts';

export interface Asked {
  /** In the order given, each with its `instances`. */
  readonly clusters: readonly Cluster[];
  readonly blindSpots: readonly BlindSpot[];
  readonly notes: readonly Note[];
}

/** It follows the reads of the clusters, so that the cloud's word is the newest thing that a write rests on. */
export async function askAboutInstances(
  { instances, management }: Source,
  inventory: Inventory,
  clusters: readonly Cluster[],
  findLeaks = false,
): Promise<Asked> {
  if (!instances) return { clusters, blindSpots: [], notes: [] };
  const replies = await Promise.all(
    clusters.map(async (cluster) => {
      const question = questionFor(cluster, findLeaks && canShowLeaks(cluster));
      const isEmpty = question.about.length === 0 && !question.listTagged;
      return { cluster, question, ...(isEmpty ? { answers: [] } : await instances.ask(question, management)) };
    }),
  );
  const hasTagged = replies.some(({ tagged }) => whatWasRead(tagged).length > 0);
  const isAccountedFor = hasTagged ? accountedFor(clusters, await everyMachine(inventory)) : () => true;
  const unlisted = replies.flatMap(({ cluster, tagged }) =>
    tagged?.read === false ? { ...tagged, id: cluster.id } : [],
  );
  const notAsked = groupBy(unlisted, ({ cause, reason }) => (cause === 'uncollected' ? reason : undefined));
  return {
    clusters: replies.map(({ cluster, question, answers, tagged }) => ({
      ...cluster,
      instances: {
        byProviderId: believe(question, answers),
        leaked: whatWasRead(tagged).filter((instance) => !isAccountedFor(instance)),
      },
    })),
    blindSpots: unlisted
      .filter(({ cause }) => cause !== 'uncollected')
      .map(({ id, reason }) => ({ cluster: id, resource: 'instances', reason })),
    notes: [...notAsked].map(([reason, all]) => ({
      text: `Leaked instances were not looked for in ${listOf(all.map(({ id }) => id))}: ${reason}.`,
    })),
  };
}

async function everyMachine(inventory: Inventory) {
  const lists = await Promise.all(inventory.installed.map((dialect) => inventory.allMachines(dialect)));
  return lists.flatMap((list) => whatWasRead(list));
}
