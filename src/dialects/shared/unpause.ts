import { kubectlTarget } from '../../model/command-line.ts';
import { type KubeObject, refTo } from '../../model/object.ts';

/** The kubectl arguments that end each kind of pause. */

export function unsetPaused(object: KubeObject): string[] {
  return ['patch', ...kubectlTarget(refTo(object)), '--type=merge', '-p', '{"spec":{"paused":false}}'];
}

export function removeAnnotation(object: KubeObject, key: string): string[] {
  return ['annotate', ...kubectlTarget(refTo(object)), `${key}-`];
}
