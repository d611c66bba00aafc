#!/usr/bin/env node
import { launch } from './launch.js';

launch((argv) => import('../dist/complete.js').then(({ complete }) => complete(argv)));
