import type { EventObject } from '../../model/builtin-objects.ts';
import { KINDS } from '../../model/kinds.ts';
import { whatWasRead } from '../../model/read.ts';
import { DETAIL, type Reader } from '../../model/reader.ts';

export async function readNodeEvents(reader: Reader): Promise<readonly EventObject[]> {
  return whatWasRead(
    await reader.list<EventObject>({ kind: KINDS.event, fields: 'involvedObject.kind=Node', ...DETAIL }),
  );
}
