// The npm packages lie among the rigs, outside the checkout.

import { createRequire } from "node:module";
import { join } from "node:path";

const rigs = process.env.VKSHUTTER_TEST_RIGS;
if (!rigs) throw new Error("VKSHUTTER_TEST_RIGS is not set; run this through tests/run.sh, which installs what it needs");

export const require = createRequire(join(rigs, "viewer", "package.json"));
