import { ACTIONS, isActionName } from '../../model/action.ts';
import type { CheckReference } from '../../model/finding.ts';
import type { Style } from '../style.ts';
import { table } from './labels.ts';

export function checkIndexLines(checks: readonly CheckReference[]): string[] {
  return table([['CHECK', 'MEANING'], ...checks.map(({ name, title }) => [name, title])]);
}

/** Each at its lowest risk. */
export function describeActions({ actions }: CheckReference, mark: (name: string) => string = String): string {
  return (
    actions
      .map((action) => (isActionName(action) ? `${mark(action)} (${ACTIONS[action]})` : mark(action)))
      .join(', ') || 'none'
  );
}

export function explanationLines(check: CheckReference, style: Style): string[] {
  const field = (label: string, text: string) => style.wrap(' '.repeat(10), text.replaceAll('`', ''), label.padEnd(10));
  return [
    style.wrap('  ', `${style.paint('bold', check.name)}: ${check.title}`, ''),
    '',
    field('When', check.when),
    field('Not when', check.notWhen),
    ...check.causes.map((cause, index) => field(index === 0 ? 'Causes' : '', `- ${cause}`)),
    field('Repair', check.repair),
    field('Actions', describeActions(check)),
    ...(check.hides.length > 0 ? [field('Hides', check.hides.join(', '))] : []),
  ];
}
