import { Box, type Key, Text, useInput } from 'ink';
import { useState } from 'react';
import { type Finding, findingId } from '../../model/finding.ts';
import type { WatchState } from '../../model/watch.ts';
import type { Style } from '../style.ts';
import { detailLines, type Happening, overviewLines } from '../text/dashboard.ts';
import { describeOrigin } from '../text/labels.ts';

export interface DashboardProps {
  readonly state: WatchState | undefined;
  /** Oldest first. */
  readonly recent: readonly Happening[];
  readonly size: { readonly columns: number; readonly rows: number };
  readonly style: Style;
  readonly onQuit: () => void;
}

export function Dashboard({ state, recent, size, style, onQuit }: DashboardProps) {
  const findings = state?.findings ?? [];
  // The cursor follows its finding when others open or resolve around it.
  const [cursor, setCursor] = useState({ id: '', index: 0 });
  const [opened, setOpened] = useState<{ finding: Finding; scroll: number }>();
  const found = findings.findIndex((finding) => findingId(finding) === cursor.id);
  const index = found >= 0 ? found : Math.min(cursor.index, findings.length - 1);
  // Ink redraws the whole terminal, with a flicker, when the last row is used.
  const height = Math.max(size.rows - 1, 4);
  const detail = opened && state && detailLines(opened.finding, state, size.columns, style);

  useInput((input, key) => {
    if (input === 'q' || (key.ctrl && input === 'c')) return onQuit();
    const page = Math.max(1, height - 12);
    const step = stepFor(input, key, page);
    const within = (position: number, last: number) => Math.max(0, Math.min(position, last));
    if (opened) {
      const scroll = within(opened.scroll + step, (detail?.length ?? 0) - (height - 2));
      return setOpened(key.escape || key.return || key.leftArrow ? undefined : { ...opened, scroll });
    }
    const next = within(input === 'g' ? 0 : input === 'G' ? Infinity : index + step, findings.length - 1);
    const finding = findings[next];
    if (!finding) return;
    setCursor({ id: findingId(finding), index: next });
    if (key.return || key.rightArrow) setOpened({ finding, scroll: 0 });
  });

  if (!state) return <Text>Reading the fleet...</Text>;
  const body = detail
    ? detail.slice(opened.scroll)
    : overviewLines(state, recent, index, height - 2, size.columns, style);
  return (
    <Box flexDirection="column" width={size.columns} height={height}>
      <Text wrap="truncate-end" bold>
        {state.mode} {describeOrigin(state.origin)}
      </Text>
      <Box flexDirection="column" flexGrow={1}>
        {body.slice(0, height - 2).map((line, row) => (
          <Text key={row} wrap="truncate-end">
            {line || ' '}
          </Text>
        ))}
      </Box>
      <Text wrap="truncate-end" dimColor>
        {opened ? 'up/down scroll   esc back   q quit' : 'up/down select   enter open   g/G first/last   q quit'}
      </Text>
    </Box>
  );
}

/** How many rows a key moves by. */
function stepFor(input: string, key: Key, page: number): number {
  if (key.downArrow || input === 'j') return 1;
  if (key.upArrow || input === 'k') return -1;
  if (key.pageDown) return page;
  return key.pageUp ? -page : 0;
}
