import { parseJson } from '../../kube/json.ts';

const START = Buffer.from('{\n    "apiVersion": "v1",\n    "items": [\n');
/** No JSON string holds a line break, so indentation alone finds these. */
const [END_OF_ITEM, END_OF_ITEMS] = ['\n        },', '\n    ]'];
const PIECE_BYTES = 64 * 1024;

/**
 * Parses what `kubectl get -o json` prints in pieces, so that hundreds of megabytes need not be held a second time as
 * text. Undefined for anything else, and for a damaged List, which the parser of whole files then explains.
 */
export function parseKubectlList(content: Uint8Array): object | undefined {
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
  const end = bytes.subarray(0, START.length).equals(START) ? bytes.indexOf(END_OF_ITEMS) : -1;
  const list = end < 0 ? undefined : parseJson(START.toString() + bytes.toString('utf8', end));
  if (!list) return undefined;
  const pieces: object[] = [];
  for (let start = START.length; start < end; ) {
    const next = bytes.indexOf(END_OF_ITEM, start + PIECE_BYTES);
    const comma = next < 0 || next > end ? end : next + END_OF_ITEM.length - 1;
    const piece = parseJson(`[${bytes.toString('utf8', start, comma)}]`);
    if (!piece) return undefined;
    pieces.push(piece);
    start = comma + 1;
  }
  return { ...list, items: pieces.flat() };
}
