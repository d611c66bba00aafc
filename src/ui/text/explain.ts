import { ACTIONS, isActionName } from '../../model/action.ts';
import type { CheckReference } from '../../model/finding.ts';
import type { Style } from '../style.ts';

export function checkIndexLines(checks: readonly CheckReference[], style: Style): string[] {
  const width = Math.max(...checks.map(({ name }) => name.length)) + 3;
  return [{ name: 'CHECK', title: 'MEANING' }, ...checks].map(({ name, title }) =>
    style.wrap(' '.repeat(width), title, name.padEnd(width)),
  );
}

/** Each at its lowest risk. */
export function describeActions({ actions }: CheckReference, format: (name: string) => string = String): string {
  return (
    actions
      .map((action) => (isActionName(action) ? `${format(action)} (${ACTIONS[action]})` : format(action)))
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
    ...(check.hides.length > 0
      ? [
          field(
            'Symptoms',
            `It takes the place of these checks, or lists them as its symptoms: ${check.hides.join(', ')}.`,
          ),
        ]
      : []),
  ];
}
