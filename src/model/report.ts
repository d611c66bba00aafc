/** What was read, named in every report and plan so that nobody repairs the wrong cluster. */
export type Origin =
  | { readonly type: 'live'; readonly context: string; readonly server: string }
  | { readonly type: 'snapshot'; readonly path: string };
