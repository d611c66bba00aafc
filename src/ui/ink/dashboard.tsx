import { Box, Text, useInput } from 'ink';
import { useRef, useState } from 'react';
import type { WatchState } from '../../model/watch.ts';
import type { Style } from '../style.ts';
import { detailLines, type Happening, overviewLines } from '../text/dashboard.ts';
import { afterKey, keysHelp, listedIn, type Order, START, type View } from '../text/dashboard-view.ts';
import { describeOrigin } from '../text/labels.ts';

export interface DashboardProps {
  readonly state: WatchState | undefined;
  /** Oldest first. */
  readonly recent: readonly Happening[];
  readonly size: { readonly columns: number; readonly rows: number };
  readonly style: Style;
  /** Where the operator left it, before a command. */
  readonly initialView?: View | undefined;
  readonly onOrder: (order: Order, view: View) => void;
  readonly onQuit: () => void;
}

const MODES: Readonly<Record<WatchState['mode'], string>> = {
  reporting: 'Watching',
  repairing: 'Watching and repairing',
  'standing by': 'Standing by for',
};

export function Dashboard({ state, recent, size, style, initialView = START, onOrder, onQuit }: DashboardProps) {
  const [view, setView] = useState(initialView);
  // Keys can arrive faster than renders.
  const latest = useRef(view);
  const findings = state?.findings ?? [];
  // Ink redraws the whole terminal, with a flicker, when the last row is used.
  const height = Math.max(size.rows - 1, 4);
  const bodyHeight = height - 2;
  const detail = view.opened && state && detailLines(view.opened, state, size.columns, style);

  useInput((input, key) => {
    const limits = { page: Math.max(1, height - 12), lastScroll: (detail?.length ?? 0) - bodyHeight };
    const next = afterKey(latest.current, input, key, findings, limits);
    if (next === 'quit') return onQuit();
    if ('verb' in next) return onOrder(next, { ...latest.current, draft: undefined });
    latest.current = next;
    setView(next);
  });

  if (!state) return <Text>Reading the fleet...</Text>;
  const listed = listedIn(view, findings);
  const selected = view.opened ? findings.find(({ id }) => id === view.opened?.id) : listed.findings[listed.cursor];
  const body =
    detail?.slice(view.scroll) ??
    overviewLines(state, recent, listed, { height: bodyHeight, columns: size.columns }, style);
  return (
    <Box flexDirection="column" width={size.columns} height={height}>
      <Text wrap="truncate-end" bold>
        {MODES[state.mode]} {describeOrigin(state.origin)}
      </Text>
      <Box flexDirection="column" flexGrow={1}>
        {body.slice(0, bodyHeight).map((line, row) => (
          <Text key={row} wrap="truncate-end">
            {line || ' '}
          </Text>
        ))}
      </Box>
      <Text wrap={view.draft ? 'truncate-start' : 'truncate-end'} dimColor={!view.isTyping && !view.draft}>
        {keysHelp(view, selected)}
      </Text>
    </Box>
  );
}
