import "./live.js";
import "./panel.js";
import "./selection.js";
import "./grid-keys.js";
