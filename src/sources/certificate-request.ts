import { CertificationRequest } from '@peculiar/asn1-csr';
import { AsnConvert } from '@peculiar/asn1-schema';
import { NODE_USER } from '../model/builtin-objects.ts';

const COMMON_NAME = '2.5.4.3';

/**
 * What is kept of a CertificateSigningRequest's `spec.request`: its common name, if that is a Node's. A snapshot holds
 * that name already.
 */
export function requestedNode(request: unknown): string | undefined {
  if (typeof request !== 'string') return undefined;
  const name = request.startsWith(NODE_USER) ? request : commonNameOf(Buffer.from(request, 'base64').toString());
  return name?.startsWith(NODE_USER) ? name : undefined;
}

function commonNameOf(pem: string): string | undefined {
  try {
    const der = Buffer.from(pem.replace(/-----[A-Z ]+-----/g, ''), 'base64');
    const { subject } = AsnConvert.parse(der, CertificationRequest).certificationRequestInfo;
    return [...subject]
      .flatMap((names) => [...names])
      .find(({ type }) => type === COMMON_NAME)
      ?.value.toString();
  } catch {
    // Support tools overwrite the request with a placeholder.
    return undefined;
  }
}
