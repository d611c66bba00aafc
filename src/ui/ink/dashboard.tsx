import { Box, Text, useInput } from 'ink';
import { useRef, useState } from 'react';
import type { Finding } from '../../model/finding.ts';
import type { WatchState } from '../../model/watch.ts';
import type { Style } from '../style.ts';
import { detailLines, type Happening, overviewLines } from '../text/dashboard.ts';
import { afterKey, keysHelp, listedIn, START, type View } from '../text/dashboard-view.ts';
import { describeOrigin } from '../text/labels.ts';

export interface DashboardProps {
  readonly state: WatchState | undefined;
  /** Oldest first. */
  readonly recent: readonly Happening[];
  readonly size: { readonly columns: number; readonly rows: number };
  readonly style: Style;
  /** Where the operator left it, before a repair. */
  readonly initialView?: View | undefined;
  readonly onRepair: (finding: Finding, view: View) => void;
  readonly onQuit: () => void;
}

const MODES: Readonly<Record<WatchState['mode'], string>> = {
  reporting: 'Watching',
  repairing: 'Watching and repairing',
  'standing by': 'Standing by for',
};

export function Dashboard({ state, recent, size, style, initialView = START, onRepair, onQuit }: DashboardProps) {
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
    if ('repair' in next) return onRepair(next.repair, latest.current);
    latest.current = next;
    setView(next);
  });

  if (!state) return <Text>Reading the fleet...</Text>;
  const body =
    detail?.slice(view.scroll) ??
    overviewLines(state, recent, listedIn(view, findings), { height: bodyHeight, columns: size.columns }, style);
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
      <Text wrap="truncate-end" dimColor={!view.isTyping}>
        {keysHelp(view)}
      </Text>
    </Box>
  );
}
