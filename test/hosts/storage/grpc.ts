import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer, type Http2ServerRequest, type Http2ServerResponse } from 'node:http2';
import { buffer } from 'node:stream/consumers';

/** A protobuf message by field number, with just the types that a CSI node plugin needs. */
export type Message = { [field: number]: string | number | Message };
export type Methods = Record<string, (request: Record<number, string>) => Message | void>;

const [VARINT, BYTES] = [0, 2];
const [OK, UNIMPLEMENTED, INTERNAL] = [0, 12, 13];

const varint = (value: number): number[] => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >> 7)]);

function encode(message: Message): Buffer {
  return Buffer.from(
    Object.entries(message).flatMap(([field, value]) => {
      if (typeof value === 'number') return [(Number(field) << 3) | VARINT, ...varint(value)];
      const bytes = typeof value === 'string' ? Buffer.from(value) : encode(value);
      return [(Number(field) << 3) | BYTES, ...varint(bytes.length), ...bytes];
    }),
  );
}

/** Keeps only the strings. */
function decode(bytes: Buffer) {
  const fields: Record<number, string> = {};
  let at = 0;
  function readVarint(): number {
    const byte = bytes[at++];
    return byte < 128 ? byte : byte - 128 + 128 * readVarint();
  }
  while (at < bytes.length) {
    const [tag, length] = [readVarint(), readVarint()];
    if ((tag & 7) === BYTES) fields[tag >> 3] = bytes.toString('utf8', at, (at += length));
  }
  return fields;
}

/** A gRPC server for calls that do not stream. A message follows a flag byte and its length. */
export async function serve(socket: string, methods: Methods) {
  async function answer(request: Http2ServerRequest, response: Http2ServerResponse) {
    const method = methods[request.url.split('/').at(-1)];
    response.setHeader('content-type', 'application/grpc');
    try {
      const message = encode(method(decode((await buffer(request)).subarray(5))) || {});
      const header = Buffer.alloc(5);
      header.writeUInt32BE(message.length, 1);
      response.addTrailers({ 'grpc-status': OK });
      response.end(Buffer.concat([header, message]));
    } catch (error) {
      console.error(`${request.url}: ${error.message}`);
      response.addTrailers({
        'grpc-status': method ? INTERNAL : UNIMPLEMENTED,
        'grpc-message': encodeURI(error.message),
      });
      response.end();
    }
  }
  const server = createServer((request, response) => void answer(request, response));
  rmSync(socket, { force: true });
  await once(server.listen(socket), 'listening');
}
