import fc from 'fast-check';
import { type ApiName, EVERY_API, Fleet } from './builders/fleet.ts';
import { CASES } from './cases/index.ts';

const identityOf = ({ apiVersion, kind, metadata }) => [apiVersion, kind, metadata?.namespace, metadata?.name].join();

/** An API server holds one object of a name, so where two cases make the same one, the later case has its way. */
const oneOfEach = (objects) => [...new Map(objects.map((object) => [identityOf(object), object])).values()];

function combine(api: ApiName, cases: typeof CASES) {
  const merged = new Fleet(api);
  const shared = new Set([...merged.management, ...merged.workload].map(({ metadata }) => metadata.uid));
  cases.forEach((one, index) => {
    const own = new Fleet(api);
    one.build(own);
    const renamed = (objects) =>
      JSON.parse(
        JSON.stringify(objects.filter(({ metadata }) => !shared.has(metadata.uid)))
          .replace(/\b(m|web|db|pv|logs|cp-[12]|csr)\b/g, `$1x${index}`)
          .replace(/"10\.0\.0\.(?!1")/g, `"10.${index + 1}.0.`)
          .replace(/"([\da-f]{8}-[\da-f-]{27})"/g, (quoted, uid) => (shared.has(uid) ? quoted : `"${uid}-${index}"`)),
      );
    merged.manage(...renamed(own.management));
    if (!own.api.sharesCluster) merged.add(...renamed(own.workload));
  });
  return Object.assign(withObjects(merged, oneOfEach), {
    [fc.toStringMethod]: () => `${api}: ${cases.map(({ title }) => title).join('; ')}`,
  });
}

/** Several cases in one cluster, each under names of its own. */
export const fleets = fc
  .constantFrom(...EVERY_API)
  .chain((api) =>
    fc
      .array(fc.constantFrom(...CASES.filter(({ apis }) => apis.includes(api))), { minLength: 1, maxLength: 5 })
      .map((cases) => combine(api, cases)),
  );

export function withObjects(fleet: Fleet, change: (objects: object[]) => object[]) {
  const management = change(fleet.management);
  return Object.assign(new Fleet(fleet.name), {
    management,
    workload: fleet.api.sharesCluster ? management : change(fleet.workload),
  });
}
