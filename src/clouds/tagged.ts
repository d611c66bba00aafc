import { groupBy } from '../model/collections.ts';
import { shellQuote } from '../model/command-line.ts';
import type { Answer, TaggedInstance } from '../model/instance.ts';
import { known, type Read, unread } from '../model/read.ts';
import { placeKey } from './batch.ts';
import type { Listed } from './cloud.ts';
import type { Route } from './router.ts';

/**
 * The instances, besides those of its Ready Nodes, that carry a cluster's tags. Each provider makes up these tags in
 * its own way, so they are learnt from the Ready Nodes' instances.
 */
export function taggedLike(
  ready: readonly Route[],
  lists: ReadonlyMap<string, Read<readonly Listed[]>>,
  answers: readonly Answer[],
): Read<TaggedInstance[]> {
  const found: TaggedInstance[][] = [];
  for (const [key, routes] of groupBy(ready, placeKey)) {
    const [list, source] = [lists.get(key), routes[0]?.cloud.source ?? ''];
    if (!list) continue;
    if (!list.read) return list;
    const ids = new Set(routes.map(({ id }) => id));
    const own = list.value.filter(({ id }) => ids.has(id));
    const ownTags = new Set(own.flatMap(({ realm, tags }) => tags.map((tag) => `${realm} ${tag}`)));
    if (ownTags.size === 0) continue;
    found.push(
      list.value.flatMap(({ id, realm, tags, needsNoMachine, deleteCommand, ...instance }) => {
        const tag = tags.find((candidate) => ownTags.has(`${realm} ${candidate}`));
        if (!tag || ids.has(id) || needsNoMachine || instance.state === 'gone') return [];
        return { ...instance, source, tag, deleteCommand: deleteCommand.map(shellQuote).join(' ') };
      }),
    );
  }
  if (found.length > 0) return known(found.flat());
  const [listable] = ready.filter((route) => lists.has(placeKey(route)));
  if (!listable) {
    return unread('uncollected', 'that takes --check-instances, and a Ready Node in a cloud that has tags');
  }
  return answers.some(({ state }) => state === 'running')
    ? unread('uncollected', 'the instances of its Ready Nodes have no tag that names a cluster')
    : unread(
        'failed',
        `${listable.cloud.source} lists none of its Ready Nodes' instances: this may be the wrong account`,
      );
}
