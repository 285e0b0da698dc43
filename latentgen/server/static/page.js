import { startCandidates } from "./candidates.js";
import { byId, call, latest } from "./common.js";
import { startConversation } from "./conversation.js";

const tabs = document.querySelectorAll("[role=tab]");
for (const tab of tabs) {
  tab.onclick = () => {
    for (const each of tabs) {
      each.setAttribute("aria-selected", each === tab);
      byId(each.getAttribute("aria-controls")).hidden = each !== tab;
    }
  };
}

latest(byId("fault"), async () => {
  const [model] = (await call("GET", "v1/models")).data;
  startCandidates(model);
  byId(model.conversations ? "chat" : "no-conversations").hidden = false;
  if (model.conversations) startConversation();
  byId("model").textContent = model.id;
})();
