// Pages beside the desk know only what the server has.

import { deviceOf } from "./device.js";

for (const notice of document.querySelectorAll("[data-unsent]")) {
  const device = deviceOf(notice.dataset);
  notice.hidden = !device.keys("work ").some((key) => device.get(key)?.submit);
}
