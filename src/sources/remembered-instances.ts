import type { InstanceReply, InstanceSource } from '../model/instance.ts';
import { SECOND } from '../model/time.ts';

const REMEMBERED_MS = 20 * SECOND;

/** For `watch` and waits, which look again on every event. No write rests on it: each follows a live look. */
export function rememberInstances(inner: InstanceSource): InstanceSource {
  const replies = new Map<string, Promise<InstanceReply>>();
  return {
    ask(question, management) {
      const key = JSON.stringify([question.cluster, question.about, question.listTagged]);
      const reply =
        replies.get(key) ??
        inner.ask(question, management).finally(() => setTimeout(() => replies.delete(key), REMEMBERED_MS).unref());
      replies.set(key, reply);
      return reply;
    },
  };
}
