import type { Workload } from '../../model/cluster.ts';
import { refTo, typedName } from '../../model/object.ts';
import { logArguments } from './controller-log.ts';

/** Nothing links a driver to its controller but a likeness of names, as of `ebs.csi.aws.com` and `ebs-csi-controller`. */
export function driverLog({ apps }: Workload, driver = ''): string[] {
  const controllers = apps.filter(({ metadata }) => /\bcsi\b/.test(metadata.name));
  const words = driver
    .split('.')
    .filter((word) => word !== 'csi')
    .slice(0, 1);
  const [only, ...others] = controllers.filter(
    ({ metadata }) => controllers.length === 1 || words.some((word) => metadata.name.includes(word)),
  );
  return only && others.length === 0
    ? logArguments(only.metadata.namespace ?? '', typedName(refTo(only)))
    : ['get', 'deployments,statefulsets', '-A'];
}
