import type { InstanceOptions } from '../model/instance.ts';
import { cloudOf } from './built-in.ts';
import type { Cloud, Location } from './cloud.ts';
import { commandCloud } from './command.ts';

export interface Route extends Location {
  readonly providerId: string;
  readonly cloud: Cloud;
  readonly scope: string;
}

export interface NoRoute {
  readonly providerId: string;
  readonly cloud?: undefined;
  readonly source: string;
  readonly reason: string;
}

/** Says who can be asked about a provider ID. With both flags, the program gets those that no CLI takes. */
export function routerFor({ useCloudClis, command }: InstanceOptions): (providerId: string) => Route | NoRoute {
  const program = command === undefined ? undefined : commandCloud(command);
  return (providerId) => {
    const builtIn = useCloudClis ? cloudOf(providerId) : undefined;
    for (const cloud of [builtIn, program]) {
      const location = cloud?.locate(providerId);
      if (cloud && location) return { scope: location.place, ...location, providerId, cloud };
    }
    const source = (program ?? builtIn)?.source;
    return source
      ? { providerId, source, reason: `its provider ID is not in a form that ${source} can be asked about` }
      : {
          providerId,
          source: 'none',
          reason: '--check-instances does not know its cloud; --instance-command can ask any',
        };
  };
}
