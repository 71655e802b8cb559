import "./htmx-setup.js";
import "./overlays.js";
import "./controls.js";
