import { withoutPaths } from './wording.ts';

/** What to do about the kinds of failure that read alike on every provider. They never decide which line is shown. */
const ADVICE: readonly (readonly [RegExp, string])[] = [
  [/\bpanic\b(?!: leader)|nil pointer/i, 'That is a bug in the program: report it, and try another release.'],
  [/not yet valid/i, 'Check the clock of the host, and the dates of the certificate.'],
  [/rate.?limit|throttl|too many requests/i, 'Find what uses up the rate limit of the API.'],
  [/(?<!resource)quota|limit.?exceeded/i, 'Raise the quota, or free some of it.'],
  [
    /insufficient\w*.?capacity|(no|out of|sufficient) capacity|not available (for|in)|resource.?(pool.?)?(exhausted|unavailable)/i,
    'Choose another instance type or zone.',
  ],
  // The API server words these as "forbidden" too, but no role would help.
  [
    /(admission webhook|AdmissionPolicy) .*denied (the )?request/,
    'Meet the rule of that admission webhook or policy, or have its owner change it.',
  ],
  [
    /credential|unauthenticated|authentication|unauthori[sz]ed\b|expired.?token|\b401\b/i,
    'Renew or correct the credentials.',
  ],
  [/forbidden|access.?denied|not authori[sz]ed|\b403\b/i, 'Grant the permission that is refused.'],
  [/"[\w.-]*" not found/i, 'Create the object that is missing, or correct the reference to it.'],
];

/** The other words of such a line say what was being asked for, and not why it failed. */
const NO_ANSWER =
  /connection (refused|reset)|no route to host|no such host|unreachable|i\/o timeout|deadline exceeded/i;
const QUOTED_NAME = /"[a-z\d.-]+"|'[a-z\d.-]+'/g;

export function adviceFor(line: string): string | undefined {
  const words = withoutPaths(line).replace(QUOTED_NAME, '""');
  return NO_ANSWER.test(words) ? undefined : ADVICE.find(([kind]) => kind.test(words))?.[1];
}
