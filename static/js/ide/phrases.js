// CodeMirror's own words, by the English that it looks them up with. `$` is where it puts a number.
import { gettext } from "../i18n.js";

export const PHRASES = {
  Find: gettext("Find"),
  Replace: gettext("Replace"),
  next: gettext("next"),
  previous: gettext("previous"),
  all: gettext("all"),
  "match case": gettext("match case"),
  regexp: gettext("regexp"),
  "by word": gettext("by word"),
  replace: gettext("replace"),
  "replace all": gettext("replace all"),
  close: gettext("close"),
  "Go to line": gettext("Go to line"),
  go: gettext("go"),
  Completions: gettext("Completions"),
  Diagnostics: gettext("Diagnostics"),
  "No diagnostics": gettext("No diagnostics"),
  "$ unchanged lines": gettext("$ unchanged lines"),
};
