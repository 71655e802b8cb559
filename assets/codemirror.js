export * as state from "@codemirror/state";
export * as view from "@codemirror/view";
export * as commands from "@codemirror/commands";
export * as language from "@codemirror/language";
export * as search from "@codemirror/search";
export * as autocomplete from "@codemirror/autocomplete";
export * as lint from "@codemirror/lint";
export * as merge from "@codemirror/merge";
export * as sql from "@codemirror/lang-sql";
export * as python from "@codemirror/lang-python";
export * as highlight from "@lezer/highlight";
export { shell } from "@codemirror/legacy-modes/mode/shell";

import { StyleModule } from "style-mod";

// All editors share one <style>, which the content security policy allows only with the page's nonce.
StyleModule.mount(document, [], { nonce: document.querySelector("meta[name=style-nonce]")?.nonce });
