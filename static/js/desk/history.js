// The history knows only what the server has.

import { byId, device } from "./page.js";

byId("desk").hidden = !device.keys("work ").some((key) => device.get(key)?.submit);
