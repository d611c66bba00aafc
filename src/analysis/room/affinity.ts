import type { Pod } from '../../model/builtin-objects.ts';
import { once } from '../../model/collections.ts';
import { matchesSelector } from '../../model/selector.ts';
import type { Census, Tally } from './census.ts';
import type { Departure } from './departure.ts';
import { FEW_DOMAINS, type Rule } from './rule.ts';
import { affinityOf, allOf, antiAffinityOf, labelsOf } from './terms.ts';

/** These mirror kube-scheduler's InterPodAffinity filter, as of v1.34. */

const nodesWithoutPods = once((census: Census) =>
  once(({ domainOf, byDomain }: Tally) =>
    census.nodes.filter((node) => {
      const domain = domainOf(node);
      return domain === undefined || !byDomain.get(domain)?.lasting;
    }),
  ),
);

export function antiAffinityRules(census: Census, departure: Departure, pod: Pod): Rule[] {
  const own = antiAffinityOf(pod).map((term) => census.tally(census.selectorOf(pod, term), term.topologyKey));
  const ruleOf =
    (name: string) =>
    (tally: Tally): Rule => {
      const { key, least, most, changed, rivals } = departure.remaining(tally, pod);
      const domains = census.domainsOf(key);
      const isNearlyEverywhere = domains.size > FEW_DOMAINS && 2 * tally.byDomain.size > domains.size;
      return {
        name,
        key,
        rivals,
        fit: (domain) => (domain === undefined || most(domain) === 0 ? 'yes' : least(domain) > 0 ? 'no' : 'maybe'),
        shortlist: isNearlyEverywhere
          ? [...nodesWithoutPods(census)(tally), ...changed.flatMap((domain) => domains.get(domain) ?? [])]
          : undefined,
      };
    };
  return [
    ...own.map(ruleOf('its anti-affinity')),
    ...census.repelling(pod).map(ruleOf('the anti-affinity of other pods')),
  ];
}

const companyOf = (census: Census, pod: Pod) =>
  allOf(affinityOf(pod).flatMap((term) => census.selectorOf(pod, term).matchExpressions));

/** It has to be near a pod that exists nowhere, so a new Node would not take it either. */
export function lacksCompany(census: Census, pod: Pod): boolean {
  const [term] = affinityOf(pod);
  if (!term) return false;
  const selector = companyOf(census, pod);
  const { byNode, unscheduled } = census.tally(selector, term.topologyKey);
  return byNode.size + unscheduled.length === 0 && !matchesSelector(selector, labelsOf(pod));
}

/** Only a pod that matches every term counts. While there is none anywhere, a pod that matches its own terms may start. */
export function affinityRules(census: Census, departure: Departure, pod: Pod): Rule[] {
  const terms = affinityOf(pod);
  if (terms.length === 0) return [];
  const selector = companyOf(census, pod);
  const counts = terms.map(({ topologyKey }) => {
    const tally = census.tally(selector, topologyKey);
    const remaining = departure.remaining(tally, pod);
    return { ...remaining, today: tally.byDomain };
  });
  const isNowhere = (bound: 'least' | 'most') =>
    counts.every((count) => {
      for (const domain of count.today.keys()) if (count[bound](domain) > 0) return false;
      return count.changed.every((domain) => count[bound](domain) === 0);
    });
  const mayBeFirst = matchesSelector(selector, labelsOf(pod)) && isNowhere('least');
  const hasCompany = counts.some(({ rivals }) => rivals.length > 0);
  const isFirst = mayBeFirst && !hasCompany && isNowhere('most');
  const mayGoAnywhere = mayBeFirst || hasCompany;
  return counts.map(({ key, least, today, changed }) => {
    const domains = census.domainsOf(key);
    const isRare = !mayGoAnywhere && domains.size > FEW_DOMAINS && today.size <= FEW_DOMAINS;
    return {
      name: 'its pod affinity',
      key,
      rivals: [],
      fit(domain) {
        if (domain === undefined) return 'no';
        if (isFirst || least(domain) > 0) return 'yes';
        // An evicted pod still counts until it has ended.
        return mayGoAnywhere || today.has(domain) ? 'maybe' : 'no';
      },
      shortlist: isRare ? [...today.keys(), ...changed].flatMap((domain) => domains.get(domain) ?? []) : undefined,
    };
  });
}
