import type { Process } from '../process.ts';
import type { App } from '../world/apps.ts';

/** Whether a preflight that this run showed warns of the application or one of its pods, under any of these topics. */
export function isNamed(process: Process | undefined, { name }: App, topics?: string[]) {
  const mention = new RegExp(`/${name}\\b`);
  return (process?.proposals ?? [])
    .flatMap(({ preflights }) => preflights.flatMap(({ items }) => items))
    .some(({ topic, verdict, text }) => verdict === 'warn' && (topics?.includes(topic) ?? true) && mention.test(text));
}
