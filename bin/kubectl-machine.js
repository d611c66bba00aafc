#!/usr/bin/env node
import { launch } from './launch.js';

launch((argv) => import('../dist/main.js').then(({ main }) => main(argv)));
