import type { Raw } from '../../builders/object.ts';
import type { Cluster, Instance } from './cluster.ts';

/** Without a Machine API, the work on a host is a person's. This one takes a run at its word, and acts at once. */
export class Operator {
  /** Those that a run has said may go down. */
  readonly released = new Set<Instance>();
  readonly #cluster: Cluster;
  readonly #rebootMs: number;
  readonly #reboots: Promise<void>[] = [];

  constructor(cluster: Cluster, rebootMs: number) {
    this.#cluster = cluster;
    this.#rebootMs = rebootMs;
  }

  /** The instances that the last lines of a run hand over, for a reboot or to be ended. */
  handedOverBy(report: Raw | 'killed') {
    const isIn = ({ nodeName }: Instance, { text }: Raw) =>
      text === `When the work on ${nodeName} is done:` ||
      (text.startsWith(`${nodeName} is `) && text.includes('but its instance remains'));
    return [...this.#cluster.instances.values()].filter((one) => report['notes']?.some((note) => isIn(one, note)));
  }

  reboot(instance: Instance) {
    const cluster = this.#cluster;
    this.#takeDown(instance, 'reboots');
    this.#reboots.push(cluster.clock.sleep(this.#rebootMs).then(() => cluster.silence(instance, false)));
  }

  end(instance: Instance) {
    this.#takeDown(instance, 'is ended');
    instance.exists = false;
  }

  awaitReboots() {
    return Promise.all(this.#reboots);
  }

  #takeDown(instance: Instance, how: string) {
    this.#cluster.log(`the instance of ${instance.name} ${how}`);
    this.released.add(instance);
    instance.running = false;
    this.#cluster.silence(instance, true);
  }
}
