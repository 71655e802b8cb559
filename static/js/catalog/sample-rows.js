import { element } from "../dom.js";
import { request } from "../request.js";

class SampleRows extends HTMLElement {
  async connectedCallback() {
    try {
      const result = await request(this.getAttribute("src"), { quiet: true });
      if (!this.isConnected) return;
      this.replaceChildren(element("result-grid"));
      this.firstElementChild.show(result);
    } catch (error) {
      this.replaceChildren(element("p", { class: "notice error", role: "alert" }, error.message));
    }
  }
}

customElements.define("sample-rows", SampleRows);
