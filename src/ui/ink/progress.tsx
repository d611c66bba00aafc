import { Box, Static, Text, useInput } from 'ink';
import { useEffect, useRef, useState } from 'react';
import type { Wait } from '../../model/progress.ts';
import { labelOfWait } from '../text/labels.ts';

export interface Question {
  readonly text: string;
  answer(isYes: boolean): void;
}

export interface ProgressProps {
  /** Lines that stay on screen. */
  readonly history: readonly string[];
  readonly waits: readonly Wait[];
  /** Each line then says whom it is about. */
  readonly hasSeveralSubjects?: boolean;
  readonly question: Question | undefined;
  readonly elapsed: () => string;
  readonly onInterrupt: () => void;
}

const MOST_ITEMS = 6;

export function Progress({
  history,
  waits,
  hasSeveralSubjects = false,
  question,
  elapsed,
  onInterrupt,
}: ProgressProps) {
  return (
    <>
      <Static items={[...history]}>{(line, index) => <Text key={index}>{line}</Text>}</Static>
      {waits.map((wait) => (
        <Waiting
          key={wait.subject}
          wait={wait}
          elapsed={elapsed}
          isAlone={waits.length === 1}
          isNamed={hasSeveralSubjects}
        />
      ))}
      {question && <Prompt question={question} onInterrupt={onInterrupt} />}
    </>
  );
}

interface WaitingProps {
  readonly wait: Wait;
  readonly elapsed: () => string;
  readonly isAlone: boolean;
  readonly isNamed: boolean;
}

function Waiting({ wait, elapsed, isAlone, isNamed }: WaitingProps) {
  useTick(1000);
  const label = [...(isNamed ? [wait.subject] : []), ...labelOfWait(wait)].map((part) => `${part}: `).join('');
  const shown = wait.items.slice(0, isAlone ? MOST_ITEMS : 1);
  return (
    <Box flexDirection="column">
      <Text>
        {elapsed()} <Text color="yellow">{label}</Text>
        {wait.text}
      </Text>
      <Box flexDirection="column" marginLeft={10}>
        {shown.map((item) => (
          <Text key={item} dimColor>
            {item}
          </Text>
        ))}
        {wait.items.length > shown.length && <Text dimColor>and {wait.items.length - shown.length} more</Text>}
      </Box>
    </Box>
  );
}

/** Takes a whole line, so that a stray key deletes nothing. */
function Prompt({ question, onInterrupt }: { question: Question; onInterrupt: () => void }) {
  const [shown, setShown] = useState('');
  // Keys can arrive faster than renders.
  const typed = useRef('');
  useInput((input, key) => {
    if (key.ctrl && input === 'c') return onInterrupt();
    if (key.escape || (key.ctrl && input === 'd')) return question.answer(false);
    typed.current = key.backspace || key.delete ? typed.current.slice(0, -1) : typed.current + input;
    if (key.return || /[\r\n]/.test(typed.current)) return question.answer(/^y(es)?\s*$/i.test(typed.current));
    setShown(typed.current);
  });
  return (
    <Text>
      <Text bold>{question.text}</Text> [y/N] {shown}
    </Text>
  );
}

function useTick(everyMs: number): void {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
}
