import { CAPI } from '../../builders/cluster-api.ts';
import { inform, workQueue } from '../informer.ts';
import type { ControllerContext } from './controller.ts';

export const INFRASTRUCTURE_KINDS = ['LabMachine', 'SpareMachine'];

/** A Cluster API infrastructure provider: it lets go of a deleted object once the instance is terminated. */
export async function startProvider({ management, namespace, cloud, signal }: ControllerContext) {
  const informers = [];
  const enqueue = workQueue(signal, async () => {
    for (const object of informers
      .flatMap((informer) => informer.all())
      .filter(({ metadata }) => metadata.deletionTimestamp)) {
      if (await cloud.terminate(cloud.instances.get(object.spec.providerID))) {
        await management.removeFinalizer(object, CAPI.providerFinalizer);
      }
    }
  });
  cloud.onChange(() => enqueue('all'));
  informers.push(
    ...(await Promise.all(
      INFRASTRUCTURE_KINDS.map((kind) =>
        inform(management, CAPI.infrastructure, kind, signal, () => enqueue('all'), namespace),
      ),
    )),
  );
}
